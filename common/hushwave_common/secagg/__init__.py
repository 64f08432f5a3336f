"""Secure aggregation after Bonawitz et al. 2017, in its form for an active adversary. docs/privacy.md explains it."""
