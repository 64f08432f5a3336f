"""The studies of both papers, repeated on a given set."""
