"""A home in a federation: its shard of the training, the Flower ClientApp, and the one way out."""
