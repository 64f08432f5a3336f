"""Federated training, as led by one replica at a time."""
