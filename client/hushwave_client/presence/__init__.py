"""Whether someone is in a room, from how its signal changes. It knows nothing of who."""
