"""Labelled recordings, from the names of their files to what a home would keep of them."""
