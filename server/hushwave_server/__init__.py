"""The coordinator and the registrar."""
