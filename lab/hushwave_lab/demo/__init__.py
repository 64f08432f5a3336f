"""The whole system on one machine, as separate processes on loopback."""
