"""Every problem that a home has, each with its remedy."""
