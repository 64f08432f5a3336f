"""Events on their way to a reader or a webhook that is slow, down or choosy. No federation is needed."""

import asyncio
import json
from contextlib import aclosing

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from hushwave_common.errors import HushwaveError
from hushwave_provider.gateway.events import EventLog
from hushwave_provider.gateway.routes import CodesRequest, Routes
from hushwave_provider.gateway.serving import Settings, serving
from hushwave_provider.gateway.webhook import MAX_UNDELIVERED, Webhook
from tests.provider.description import OPENAPI, SCHEMAS


def about(home, number):
    return {"type": "presence", "home": home, "label": "", "number": number}


async def told(events, count):
    return [(form := json.loads((await anext(events)).json)).get("number", form["type"]) for _ in range(count)]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


async def test_a_reader_misses_nothing_or_is_told_so():
    log, present = EventLog(kept=3), lambda: [about("elm", "now")]
    async with aclosing(log.follow(present)) as events:
        assert await told(events, 2) == ["reset", "now"]
        for number in range(3):
            log.publish(about("elm", number))
        first = await anext(events)
        assert await told(log.follow(present, after=first.id), 2) == [1, 2]
        for number in range(3, 5):
            log.publish(about("elm", number))
        assert await told(events, 2) == ["reset", "now"]
    for unknown in (first.id, "another-1", first.id + "99", first.id[:-1] + "²", first.id + "9" * 5000):
        assert await told(log.follow(present, after=unknown), 1) == ["reset"]


class Receiver:
    def __init__(self):
        self.log, self.taken, self.refused, self.statuses = EventLog(), [], [], {}

    async def take(self, request):
        event = await request.json()
        status = 204 if request.path == "/elsewhere" else self.statuses.get(event.get("home"), 204)
        (self.taken if status == 204 else self.refused).append(event)
        return web.Response(status=status, headers={"Location": "/elsewhere"})

    def of(self, home):
        return [each.get("number", each.get("reason")) for each in self.taken if each.get("home") == home]


@pytest.fixture
async def receiver():
    async with RawTestServer((taking := Receiver()).take) as server:
        taking.webhook = Webhook(str(server.make_url("/")), "whsec_AAAA", lambda home: [about(home, "now")])
        running = asyncio.create_task(taking.webhook.run(taking.log.follow(list)))
        await until(lambda: taking.taken)
        yield taking
        running.cancel()
        await asyncio.gather(running, return_exceptions=True)


@pytest.mark.parametrize("status", [500, 400, 307])
async def test_a_refused_event_comes_again_in_order_and_holds_up_only_its_home_and_the_heartbeat(receiver, status):
    receiver.statuses["elm"] = status
    for number in range(3):
        receiver.log.publish(about("elm", number))
    await until(lambda: len(receiver.refused) > 1)
    receiver.log.publish({"type": "heartbeat"})
    receiver.log.publish(about("oak", 0))
    await until(lambda: receiver.of("oak"))
    assert not receiver.of("elm")

    receiver.statuses.clear()
    await until(lambda: len(receiver.of("elm")) == 3)
    assert receiver.of("elm") == [0, 1, 2]
    assert {each["id"] for each in receiver.refused} == {receiver.taken[2]["id"]}
    assert "heartbeat" not in [each["type"] for each in receiver.taken]
    receiver.log.publish({"type": "heartbeat"})
    await until(lambda: receiver.taken[-1]["type"] == "heartbeat")


async def test_events_that_pile_up_give_way_to_a_gap_and_the_present(receiver):
    receiver.statuses["elm"] = 503
    receiver.log.publish(about("elm", 0))
    await until(lambda: receiver.refused)
    for number in range(1, MAX_UNDELIVERED + 3):
        receiver.log.publish(about("elm", number))
    receiver.statuses.clear()
    await until(lambda: MAX_UNDELIVERED + 2 in receiver.of("elm"))
    assert receiver.of("elm") == [0, "undelivered", "now", MAX_UNDELIVERED + 2]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"listen": "0.0.0.0:7450"}, "in the clear"),
        ({"webhook": "http://care.invalid/events"}, "in the clear"),
        ({"webhook": "http://127.0.0.1@care.invalid/"}, "in the clear"),
        ({"webhook": "care.invalid/events"}, "not a URL"),
        ({"webhook": "https://care.invalid:port/"}, "not a URL"),
        ({"listen": "7450"}, "not an address"),
        ({"webhook": "https://care.invalid/events"}, "not a provider's folder"),  # controls: these get past the check
        ({"listen": "0.0.0.0:7450", "unencrypted": True}, "not a provider's folder"),
    ],
)
async def test_opened_answers_leave_the_machine_only_under_tls(tmp_path, options, cause):
    """The folder is empty, so none of these gets as far as a socket."""
    with pytest.raises(HushwaveError, match=cause):
        async with serving(Settings(tmp_path, **{"listen": "127.0.0.1:7450"} | options)):
            pass


def test_the_openapi_file_has_every_call_and_the_true_defaults():
    routes = Routes(None, None, None, "").application().router.routes()
    served = {(each.resource.canonical, each.method.lower()) for each in routes if each.method != "HEAD"}
    assert served == {(path, method) for path, methods in OPENAPI["paths"].items() for method in methods}
    fields, usual = SCHEMAS["CodesRequest"]["properties"], CodesRequest([])
    described = {name: field.get("default", []) for name, field in fields.items()}
    assert described == json.loads(json.dumps({name: getattr(usual, name) for name in usual.__struct_fields__}))
