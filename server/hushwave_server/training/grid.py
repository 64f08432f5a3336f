"""Flower's Grid over the homes' streams."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NoReturn

from hushwave.v1.round_pb2 import RoundReply, RoundStep
from hushwave_common.flower import Grid, Message, reply_message, step_in
from hushwave_server.training.aggregation import Steps


class StreamGrid(Grid):
    """A node's id is its home's place in `homes`, from 2 on, as Flower keeps 1 for the server."""

    def __init__(self, homes: Sequence[str], exchange: Callable[[Steps, float], dict[str, RoundReply]]) -> None:
        self._homes, self._exchange = dict(enumerate(homes, 2)), exchange
        self.nodes = {home: node for node, home in self._homes.items()}

    def get_node_ids(self) -> Iterable[int]:
        return self._homes.keys()

    def send_and_receive(self, messages: Iterable[Message], *, timeout: float | None = None) -> Iterator[Message]:
        sent = {self._homes[message.metadata.dst_node_id]: message for message in messages}
        distinct = {id(message.content): message for message in sent.values()}
        steps: dict[int, RoundStep] = {content: step_in(message) for content, message in distinct.items()}
        if sent:
            assert timeout is not None
            replies = self._exchange({home: steps[id(message.content)] for home, message in sent.items()}, timeout)
            while replies:
                home, reply = replies.popitem()
                yield reply_message(reply, sent[home])

    def _unsupported(self, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError("this Grid has no mailbox and no run registry: use send_and_receive")

    set_run = create_message = push_messages = pull_messages = _unsupported
    run = property(_unsupported)
