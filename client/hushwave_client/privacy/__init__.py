"""What may leave the home, and on which terms."""
