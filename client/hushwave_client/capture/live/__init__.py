"""Signal as it happens. `sources` is the way in."""
