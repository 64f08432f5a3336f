"""The registrar: the one holder of the CA's key, which makes invites and certificates."""
