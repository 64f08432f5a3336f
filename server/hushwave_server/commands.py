"""The entry points of the server's side."""

from hushwave_server.cli.coordinator import coordinator
from hushwave_server.cli.operator import operator
from hushwave_server.cli.registrar import registrar

__all__ = ["coordinator", "operator", "registrar"]
