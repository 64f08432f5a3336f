"""What a home remembers."""
