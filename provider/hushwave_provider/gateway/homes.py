"""What is known of each granting home, and an event whenever that changes."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import aclosing
from dataclasses import dataclass

from hushwave.v1 import identity_pb2 as api
from hushwave_common.errors import HushwaveError
from hushwave_provider.asynchronous import AsyncProvider, retry_pauses, waiting
from hushwave_provider.gateway.forms import Form, grant_form, presence_form
from hushwave_provider.replies import Gap, Reply

LIST_SECONDS = 5
GRANT_SECONDS = 600
"""How often a grant is read again. The end or the renewal of a watched one shows at once."""
GRANTS_AT_ONCE = 50
NOT_WATCHED = "not_watched", "The grant does not allow `watch`, so the home answers only when it is asked."

log = logging.getLogger(__name__)


@dataclass
class Known:
    """Exactly one of `presence` and `gap` is set, once `note` has been called."""

    home: str
    publish: Callable[[Form], None]
    label: str = ""
    grant: api.Grant | None = None
    queries_left: int | None = None
    presence: Form | None = None
    gap: Form | None = None
    _told_grant: Form | None = None
    _heard: float | None = None

    def note(self, news: Reply | Gap) -> None:
        if isinstance(news, Gap):
            before, self.presence = self.gap, None
            self.gap = {"reason": news.reason, "message": news.message, "since": self._heard}
            if before is None or before["reason"] != news.reason:
                self.publish(self.event("gap", self.gap))
        else:
            before, self.gap, self.presence = self.presence, None, presence_form(news)
            self._heard, self.queries_left = self.presence["time"], news.queries_left
            if before is None or _ageless(before) != _ageless(self.presence):
                self.publish(self.event("presence", self.presence))

    def tell_grant(self) -> None:
        """If it has changed, which it also does by nearing its end."""
        if self.grant and (form := grant_form(self.grant)) != self._told_grant:
            self._told_grant = form
            self.publish(self._grant_event(form))

    def present(self) -> Iterator[Form]:
        """Events that bring someone who knows nothing up to date."""
        if self._told_grant:
            yield self._grant_event(self._told_grant)
        yield self.event("presence", self.presence) if self.presence else self.event("gap", self.gap or {})

    def event(self, kind: str, fields: Form) -> Form:
        return {"type": kind, "home": self.home, "label": self.label} | fields

    def form(self) -> Form:
        fields = {name: getattr(self, name) for name in ("home", "label", "queries_left", "presence", "gap")}
        return fields | {"grant": self._told_grant}

    def _grant_event(self, form: Form) -> Form:
        return self.event("grant_ending" if form["ending"] else "grant", {"grant": form})


class Homes:
    def __init__(self, provider: AsyncProvider, publish: Callable[[Form], None]) -> None:
        self._provider, self._publish = provider, publish
        self.known: dict[str, Known] = {}
        self.listed = False
        """Whether the coordinator has named the homes yet."""
        self.trouble: str | None = "The coordinator has not been asked yet."
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._turns = asyncio.Semaphore(GRANTS_AT_ONCE)

    def present(self, only: str = "") -> Iterator[Form]:
        for name in [only] if only else self.known:
            if known := self.known.get(name):
                yield from known.present()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                try:
                    names = await self._provider.homes()
                    self._take_list(names, await self._labels() if names - self.known.keys() else {}, tasks)
                    self.listed, self.trouble = True, None
                except (HushwaveError, OSError) as error:
                    if self.trouble != str(error):
                        log.warning("The homes could not be listed. %s", error)
                    self.trouble = str(error)
                for known in self.known.values():
                    known.tell_grant()
                await asyncio.sleep(LIST_SECONDS)

    async def read_grant(self, known: Known) -> api.Grant:
        async with self._turns:
            reply = await self._provider.grant(known.home)
        known.grant, known.queries_left = reply.findings.grant, reply.queries_left
        known.label = self._provider.label_of(known.grant)
        known.tell_grant()
        return known.grant

    async def _labels(self) -> dict[str, str]:
        """One damaged offer must not keep homes from being watched."""
        try:
            return await self._provider.labels()
        except (HushwaveError, OSError) as error:
            log.warning("The labels could not be read. %s", error)
            return {}

    def _take_list(self, names: list[str], labels: dict[str, str], tasks: asyncio.TaskGroup) -> None:
        """A home that still answers has not withdrawn, whatever the coordinator's list says."""
        for name in self.known.keys() - names:
            if (known := self.known[name]).gap:
                self._tasks.pop(name).cancel()
                del self.known[name]
                self._publish(known.event("grant_ended", {}))
        for name in names:
            if name not in self.known:
                known = self.known[name] = Known(name, self._publish, labels.get(name, ""))
                known.note(waiting(name))
                self._tasks[name] = tasks.create_task(self._track(known))

    async def _track(self, known: Known) -> None:
        pauses = retry_pauses()
        while True:
            try:
                while api.KIND_WATCH not in (await self.read_grant(known)).terms.kinds:
                    known.note(Gap(known.home, *NOT_WATCHED))
                    await asyncio.sleep(GRANT_SECONDS)
                await self._follow(known)
            except Exception as error:  # whatever one home sends, the others are still watched
                if not isinstance(error, HushwaveError):
                    log.exception("Watching %s failed.", known.home)
                if known.presence:
                    pauses = retry_pauses()
                known.note(Gap.of(known.home, error))
            await asyncio.sleep(next(pauses))

    async def _follow(self, known: Known) -> None:
        read = time.monotonic()
        async with aclosing(self._provider.follow(known.home)) as stream:
            async for news in stream:
                known.note(news)
                if isinstance(news, Reply) and (_renewed(known.grant, news) or time.monotonic() > read + GRANT_SECONDS):
                    await self.read_grant(known)
                    read = time.monotonic()


def _renewed(grant: api.Grant | None, reply: Reply) -> bool:
    return grant is None or reply.expires not in (None, grant.expires_ms / 1000)


def _ageless(presence: Form) -> object:
    return presence["no_signal"], [each | {"age_ms": 0} for each in presence["sightings"]]
