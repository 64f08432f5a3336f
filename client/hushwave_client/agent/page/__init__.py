"""The household's page, and the local API that it shares with commands."""
