"""The visits that the household was last asked about, so that a restart neither asks again nor loses an answer."""

from dataclasses import dataclass

import msgspec

from hushwave_client.storage.store import Store

KIND = "question"
PER_DAY = 3


@dataclass(frozen=True)
class Question:
    visit: str
    time: float
    value: float
    """How much a label would teach, which the visit itself no longer says once it has one."""


def questions(store: Store) -> list[Question]:
    return store.cached(KIND, lambda records: [msgspec.json.decode(each, type=Question) for each in records])


def keep_question(store: Store, question: Question) -> None:
    with store.transaction():
        store.put(KIND, question.visit, msgspec.json.encode(question))
        store.keep_newest(KIND, PER_DAY)
