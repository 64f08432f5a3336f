"""The lines of a text log that is still arriving."""


def whole_lines(data: bytes) -> tuple[list[str], int]:
    """Those that have ended, and the bytes that they take. Serial lines and loggers scatter NUL bytes, which go."""
    used = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
    return data[:used].replace(b"\0", b"").decode("utf-8-sig", "ignore").splitlines(), used
