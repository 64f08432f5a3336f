"""A relay on loopback that counts the bytes which its clients send."""

import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from typing import Self

from hushwave_common.invite import host_and_port


class Meter(ThreadingTCPServer):
    daemon_threads, request_queue_size = True, 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), BaseRequestHandler)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.target = ""
        self._pieces: list[int] = []

    @property
    def uploaded(self) -> int:
        return sum(self._pieces)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def finish_request(self, request: object, client_address: object) -> None:
        assert isinstance(request, socket.socket)
        with suppress(OSError), socket.create_connection(host_and_port(self.target)) as onward:
            threading.Thread(target=_pass, args=(onward, request, []), daemon=True).start()
            _pass(request, onward, self._pieces)


def _pass(source: socket.socket, sink: socket.socket, sizes: list[int]) -> None:
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while piece := source.recv(2**18):
            sizes.append(len(piece))
            sink.sendall(piece)
        sink.shutdown(socket.SHUT_WR)
