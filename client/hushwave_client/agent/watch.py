from hushwave_client.agent.monitor import RoomMonitor as Watch

__all__ = ["Watch"]
