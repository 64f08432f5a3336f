"""`hushwave provider serve`: checks and opens answers on the provider's own side, and offers them over HTTP."""
