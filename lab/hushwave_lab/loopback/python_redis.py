"""fakeredis on the loopback port that is its one argument, for a machine without redis-server."""

import sys
from socketserver import StreamRequestHandler
from typing import Any

from fakeredis import TcpFakeServer


class LargeReplies(StreamRequestHandler):
    """The stock handler would send a value as large as a model on one line, and give up at a full socket."""

    disable_nagle_algorithm = True
    writer: Any

    def setup(self) -> None:
        super().setup()
        self._patient = self.connection.dup()
        self._patient.settimeout(60)

    def finish(self) -> None:
        self._patient.close()
        super().finish()

    def send(self, reply: bytes) -> None:
        self._patient.sendall(b"$%d\r\n%s" % (len(reply) - 3, reply[1:]) if reply.startswith(b"+") else reply)


class Server(TcpFakeServer):
    request_queue_size = 128


def serve(port: int) -> None:
    server = Server(("127.0.0.1", port))
    stock: Any = server.RequestHandlerClass

    class Handler(stock, LargeReplies):  # type: ignore[misc]
        def handle(self) -> None:
            self.writer.write = self.send
            super().handle()

    server.RequestHandlerClass = Handler
    server.serve_forever()


if __name__ == "__main__":
    serve(int(sys.argv[1]))
