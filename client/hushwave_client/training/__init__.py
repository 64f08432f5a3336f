"""A home's part in training the shared encoder."""
