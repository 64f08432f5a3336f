"""Bytes from a serial port, a growing file or a pipe."""

import errno
import fcntl
import io
import os
import stat
import termios
import time
from pathlib import Path

import serial

from hushwave_client.capture.live.inbox import Inbox
from hushwave_client.capture.live.setting import Source
from hushwave_common.errors import HushwaveError

_CHUNK = 1 << 16
_SERIAL_BATCH = 2048
"""Bytes that may gather between two reads: half of the system's buffer. Each takes ten bits on the wire."""
_SERIAL_PATIENCE = 60.0
"""Opening the port can restart the board, which then needs time to join its network."""
_PAUSE = 0.05


def read_serial(source: Source, inbox: Inbox) -> None:
    try:
        with serial.Serial(source.place, source.baud, timeout=0, exclusive=True) as port:
            inbox.trouble = ""
            while inbox.worth_waiting(_SERIAL_PATIENCE):
                if data := port.read(_CHUNK):
                    inbox.post(data)
                if len(data) < _SERIAL_BATCH:
                    time.sleep(min(_PAUSE, 10 * _SERIAL_BATCH / source.baud))
    except (OSError, ValueError, termios.error) as error:
        raise HushwaveError(_serial_trouble(source.place, error)) from error


def _serial_trouble(path: str, error: Exception) -> str:
    code = getattr(error, "errno", None)
    if code in (errno.EWOULDBLOCK, errno.EBUSY):
        return _busy(path)
    if code == errno.EACCES:
        return f"This user may not open {path}. Add the user to the port's group, usually dialout, and log in again."
    if not Path(path).exists():
        return f"There is no serial port {path}. Plug the board in with a cable that carries data."
    return f"{path} does not work as a serial port ({error}). Check the path, or unplug the board and plug it in again."


def _busy(path: str) -> str:
    return f"Another program is reading {path}, or another room is. Stop it; if it is the agent, use its page instead."


def follow_log(source: Source, inbox: Inbox) -> None:
    """Only what is written from now on counts. Returns when the file is rotated or cut, to join the new one."""
    path = Path(source.place)
    try:
        log = io.FileIO(path, opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK | os.O_NOCTTY))
    except FileNotFoundError as error:
        raise HushwaveError(f"There is no file {path}. Start the program that writes it.") from error
    with log:
        opened = os.fstat(log.fileno())
        if is_file := stat.S_ISREG(opened.st_mode):
            inbox.heading = log.read(_CHUNK)
            log.seek(0, os.SEEK_END)
        else:
            try:
                fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise HushwaveError(_busy(source.place)) from error
        inbox.trouble = ""
        while not inbox.closed.is_set():
            if data := log.read(_CHUNK):
                inbox.post(data)
                continue
            inbox.closed.wait(_PAUSE)
            now = path.stat()
            if not os.path.samestat(now, opened) or (is_file and now.st_size < log.tell()):
                return
