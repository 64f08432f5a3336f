"""Results as tables in the terminal, or as one self-contained page."""
