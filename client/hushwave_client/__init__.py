"""The home: everything that touches a signal or a name."""
