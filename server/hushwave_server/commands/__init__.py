"""The commands of operators and of the two servers."""
