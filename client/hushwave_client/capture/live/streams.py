"""Bytes from a serial port, a growing file or a pipe."""

import errno
import fcntl
import os
import stat
import termios
from pathlib import Path

import serial

from hushwave_client.capture.live.inbox import Inbox
from hushwave_client.capture.live.setting import Source
from hushwave_common.errors import HushwaveError

_CHUNK = 1 << 16
_SERIAL_PAUSE = 0.01
"""Short enough that the system's buffer of 4 kB does not fill at 2,000,000 baud."""
_SERIAL_PATIENCE = 60.0
"""Opening the port can restart the board, which then needs time to join its network."""
_FILE_PAUSE = 0.05


def read_serial(source: Source, inbox: Inbox) -> None:
    try:
        with serial.Serial(source.place, source.baud, timeout=0, exclusive=True) as port:
            inbox.trouble = ""
            while inbox.worth_waiting(_SERIAL_PATIENCE):
                if data := port.read(_CHUNK):
                    inbox.post(data)
                if len(data) < 2048:
                    inbox.closed.wait(_SERIAL_PAUSE)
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
    return f"Another program is reading {path}. Stop it; if it is the agent, use the agent's page instead."


def follow_log(source: Source, inbox: Inbox) -> None:
    """Only what is written from now on counts. Returns when the file is rotated or cut, to join the new one."""
    path = Path(source.place)
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    except FileNotFoundError as error:
        raise HushwaveError(f"There is no file {path}. Start the program that writes it.") from error
    with open(descriptor, "rb", buffering=0) as log:
        opened = os.fstat(descriptor)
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
            inbox.closed.wait(_FILE_PAUSE)
            now = path.stat()
            if not os.path.samestat(now, opened) or (is_file and now.st_size < log.tell()):
                return
