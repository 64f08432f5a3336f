"""Hushwave's wire formats."""
