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

from hushwave_client.capture.formats.esp32 import MARKER
from hushwave_client.capture.live.inbox import GATHER_SECONDS, Inbox
from hushwave_client.capture.live.setting import Source
from hushwave_common.errors import HushwaveError

_CHUNK = 1 << 16
_SERIAL_BATCH = 3584
"""Bytes that may gather between two reads, of the 4096 that the system holds. Each takes ten bits on the wire."""
_SERIAL_PATIENCE = 60.0
"""Opening the port can restart the board, which then needs time to join its network."""
_RADAR_COMMAND = b"radar --csi_output_type LLTF\r\n"
_RADAR_PATIENCE = 2.0


def read_serial(source: Source, inbox: Inbox) -> None:
    try:
        with serial.Serial(source.place, source.baud, timeout=0, write_timeout=1, exclusive=True) as port:
            inbox.trouble = None
            _relay(port, inbox, source.radar)
    except (OSError, ValueError, termios.error) as error:
        raise HushwaveError(_serial_trouble(source.place, error), detail=error) from error


def _relay(port: serial.Serial, inbox: Inbox, radar: bool) -> None:
    """The radar firmware prints no packets until it is told to, and forgets that when it restarts."""
    pause, ask_at = min(GATHER_SECONDS, 10 * _SERIAL_BATCH / port.baudrate), 0.0
    with io.FileIO(port.fileno(), closefd=False) as line:
        while inbox.worth_waiting(_SERIAL_PATIENCE):
            if data := line.read(_CHUNK) or port.read(_CHUNK):  # the second costs more, but notices an unplugged board
                inbox.post(data)
            if radar and (MARKER in data or time.monotonic() > ask_at):
                ask_at = time.monotonic() + _RADAR_PATIENCE
                if MARKER not in data:
                    port.write(_RADAR_COMMAND)
            if len(data) < _SERIAL_BATCH:
                time.sleep(pause)


def _serial_trouble(path: str, error: Exception) -> str:
    code = getattr(error, "errno", None)
    if code in (errno.EWOULDBLOCK, errno.EBUSY):
        return _busy(path)
    if code == errno.EACCES:
        return f"This user may not open {path}. Add the user to the port's group, usually dialout, and log in again."
    if code == errno.EPERM:
        return (
            f"The service or container that runs Hushwave is not allowed the device {path}. Restart it with the board "
            "plugged in, and give a container the board with --device."
        )
    if not Path(path).exists():
        return f"There is no serial port {path}. Plug the board in with a cable that carries data."
    return f"{path} does not work as a serial port. Check the path, or unplug the board and plug it in again."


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
        inbox.trouble = None
        while not inbox.closed.is_set():
            if data := log.read(_CHUNK):
                inbox.post(data)
                continue
            inbox.closed.wait(GATHER_SECONDS)
            now = path.stat()
            if not os.path.samestat(now, opened) or (is_file and now.st_size < log.tell()):
                return
