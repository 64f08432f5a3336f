"""Simulated rooms, for the demo and the tests. What is measured in them is no evidence of accuracy."""
