"""The simulator, the demo and the measurements. Nothing else imports this package."""
