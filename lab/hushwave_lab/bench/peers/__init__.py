"""What Hushwave is measured beside, each written as its own users would."""
