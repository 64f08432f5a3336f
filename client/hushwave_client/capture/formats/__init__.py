"""One parser for each capture format. docs/formats.md describes them."""
