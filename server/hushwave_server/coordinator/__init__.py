"""A replica of the coordinator: it holds homes' streams and relays to them."""
