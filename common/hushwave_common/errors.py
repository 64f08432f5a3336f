"""The one kind of error that users see."""

import errno

_SYSTEM = {
    errno.ENOSPC: ("The disk is full.", "Free some room, and try again."),
    errno.EROFS: ("The disk cannot be written to.", "Restart the machine. If that does not help, replace the disk."),
    errno.EACCES: ("Hushwave may not use one of its files.", "Check who owns the home's folder."),
}


class HushwaveError(Exception):
    """Something a user can put right. The message is whole sentences: the cause, then the remedy.

    `detail` is a library's or the system's own words, and `terminal` is a remedy that has to be typed. Terminals and
    logs show `str(error)`, which has both. The page shows `plain`, which has neither.
    """

    def __init__(self, cause: str, remedy: str = "", *, detail: object = "", terminal: str = "") -> None:
        super().__init__(cause)
        self.cause, self.remedy, self.detail, self.terminal = cause, remedy, str(detail), terminal

    def __str__(self) -> str:
        cause = f"{self.cause.removesuffix('.')} ({self.detail})." if self.detail else self.cause
        return f"{cause} {self.terminal or self.remedy}".strip()

    @property
    def plain(self) -> str:
        return f"{self.cause} {self.remedy}".strip()


def explained(error: HushwaveError | OSError) -> HushwaveError:
    if isinstance(error, HushwaveError):
        return error
    cause, remedy = _SYSTEM.get(error.errno or 0, ("The machine reports a fault.", "Try again, or restart it."))
    return HushwaveError(cause, remedy, detail=error)
