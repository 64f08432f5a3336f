"""What the features that a provider receives give away."""
