"""From a radio or a file to a clean recording."""
