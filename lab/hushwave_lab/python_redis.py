"""fakeredis on a loopback port, for a machine without redis-server: `python -m hushwave_lab.python_redis PORT`."""

import socket
import sys
from typing import Any

from fakeredis import TcpFakeServer


class Server(TcpFakeServer):
    request_queue_size = 128

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = super().get_request()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection, address


if __name__ == "__main__":
    Server(("127.0.0.1", int(sys.argv[1]))).serve_forever()
