"""fakeredis on a loopback port, for a machine without redis-server: `python -m hushwave_lab.python_redis PORT`."""

import sys
from typing import Any

from fakeredis import TcpFakeServer
from fakeredis._tcp_server import TCPFakeRequestHandler, encode_reply


class Handler(TCPFakeRequestHandler):
    """Sends replies as large as a model. The stock one would put them on one line, or stop at a full socket."""

    disable_nagle_algorithm = True

    def handle(self) -> None:
        with self.connection.dup() as patient:
            patient.settimeout(60)

            def dump(value: Any) -> None:
                patient.sendall(encode_reply(value, self.protocol_version, nested=True))

            self.writer.dump = dump  # type: ignore[method-assign]
            super().handle()


class Server(TcpFakeServer):
    request_queue_size = 128


if __name__ == "__main__":
    server = Server(("127.0.0.1", int(sys.argv[1])))
    server.RequestHandlerClass = Handler
    server.serve_forever()
