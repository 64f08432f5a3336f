"""What a curious coordinator can do with the sums that it opens."""
