"""The one kind of error that users see."""


class HushwaveError(Exception):
    """Something a user can put right. The message is whole sentences: the cause, then the remedy."""
