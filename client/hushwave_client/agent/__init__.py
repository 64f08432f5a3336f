"""The program that runs in a home all day."""
