"""The home's folder: its encrypted store, its settings and its key."""
