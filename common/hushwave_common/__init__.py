"""What homes, the coordinator and providers all need."""
