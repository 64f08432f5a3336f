"""Ask a home who is there."""
