"""Researchers' own recipes and networks: finding them, and making them repeatable."""
