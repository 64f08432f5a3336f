"""The gateway's HTTP interface, as openapi.json describes it."""

import hmac
from contextlib import aclosing, suppress
from importlib.resources import files
from typing import Annotated, Literal, TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from grpc import StatusCode

from hushwave.v1.identity_pb2 import Terms
from hushwave_common.certificates import Untrusted
from hushwave_common.errors import HushwaveError
from hushwave_common.pairing import MAX_OFFER_DAYS
from hushwave_common.protocol import Reason
from hushwave_provider.asynchronous import AsyncProvider
from hushwave_provider.gateway.events import EventLog
from hushwave_provider.gateway.forms import KINDS, Form, presence_form
from hushwave_provider.gateway.homes import Homes, Known
from hushwave_provider.replies import UNREACHABLE, UNTRUSTED, NotAnswered, Reply

MAX_BODY_BYTES = 2**20
OPEN_PATHS = ("/openapi.json", "/healthz")
STATUSES = {
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.UNAVAILABLE: 503,
    StatusCode.DEADLINE_EXCEEDED: 504,
}
"""Any other is 502: what failed lies beyond the gateway."""

T = TypeVar("T")


class CodesRequest(msgspec.Struct, forbid_unknown_fields=True):
    labels: Annotated[list[str], msgspec.Meta(min_length=1, max_length=1000)]
    purpose: str = ""
    kinds: tuple[Literal["identify", "verify", "watch", "features"], ...] = ("identify", "verify")
    names: bool = False
    occupancy: bool = False
    per_day: Annotated[int, msgspec.Meta(ge=1, le=10**9)] = 100
    watch_seconds: Annotated[int, msgspec.Meta(ge=1, le=86400)] = 10
    days: Annotated[int, msgspec.Meta(ge=1, le=3650)] = 90
    valid_days: Annotated[int, msgspec.Meta(ge=1, le=MAX_OFFER_DAYS)] = MAX_OFFER_DAYS


class VerifyRequest(msgspec.Struct, forbid_unknown_fields=True):
    pseudonym: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{16}$")]


class AcceptRequest(msgspec.Struct, forbid_unknown_fields=True):
    code: Annotated[str, msgspec.Meta(max_length=100)]


class Routes:
    def __init__(self, provider: AsyncProvider, homes: Homes, events: EventLog, token: str) -> None:
        self._provider, self._homes, self._events, self._token = provider, homes, events, token

    def application(self) -> web.Application:
        app = web.Application(middlewares=[self._guard], client_max_size=MAX_BODY_BYTES)
        app.add_routes(
            [
                web.get("/openapi.json", self._description),
                web.get("/healthz", self._health),
                web.get("/v1/events", self._stream, allow_head=False),
                web.get("/v1/codes", self._codes),
                web.post("/v1/codes", self._pair),
                web.get("/v1/homes", self._all_homes),
                web.get("/v1/homes/{home}", self._home),
                web.post("/v1/homes/{home}/identify", self._identify),
                web.post("/v1/homes/{home}/verify", self._verify),
                web.post("/v1/homes/{home}/features", self._features),
                web.post("/v1/homes/{home}/accept", self._accept),
            ]
        )
        return app

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        admitted = scheme.lower() == "bearer" and token.isascii() and hmac.compare_digest(token.strip(), self._token)
        if not (admitted or request.path in OPEN_PATHS):
            refusal = _error(
                401, "unauthorized", "Send `Authorization: Bearer` and the text of the file gateway-token."
            )
            refusal.headers["WWW-Authenticate"] = "Bearer"
            return refusal
        try:
            return await handler(request)
        except NotAnswered as error:
            return _error(STATUSES.get(error.status, 502), error.reason, error.details)
        except Untrusted as error:
            return _error(502, UNTRUSTED, str(error))
        except HushwaveError as error:
            return _error(400, Reason.REFUSED, str(error))
        except web.HTTPException as error:
            return _error(error.status, Reason.REFUSED, f"{error.reason}. /openapi.json lists the calls and limits.")

    async def _description(self, _: web.Request) -> web.Response:
        return web.Response(
            body=files(__package__).joinpath("openapi.json").read_bytes(), content_type="application/json"
        )

    async def _health(self, _: web.Request) -> web.Response:
        if self._homes.trouble:
            return _error(503, UNREACHABLE, "The coordinator does not serve this gateway. Its log says why.")
        return _json({})

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "Cache-Control": "no-store"})
        await response.prepare(request)
        async with aclosing(
            self._events.follow(self._homes.present, request.headers.get("Last-Event-ID", ""))
        ) as events:
            with suppress(ConnectionError):
                async for event in events:
                    await response.write(b"id: %s\ndata: %s\n\n" % (event.id.encode(), event.json))
        return response

    async def _codes(self, _: web.Request) -> web.Response:
        return _json({"codes": await self._provider.codes()})

    async def _pair(self, request: web.Request) -> web.Response:
        asked = await _body(request, CodesRequest)
        numbers = {name: getattr(asked, name) for name in ("names", "occupancy", "per_day", "watch_seconds", "days")}
        terms = Terms(kinds=[KINDS[word] for word in asked.kinds], **numbers)
        codes = await self._provider.pair_each(asked.labels, terms, asked.purpose, 86400 * asked.valid_days)
        return _json({"codes": codes})

    async def _all_homes(self, _: web.Request) -> web.Response:
        return _json({"homes": [known.form() for _, known in sorted(self._known().items())]})

    async def _home(self, request: web.Request) -> web.Response:
        if (known := self._known().get(request.match_info["home"])) is None:
            raise NotAnswered.because(Reason.NOT_GRANTED)
        return _json(known.form())

    async def _identify(self, request: web.Request) -> web.Response:
        return _json(self._answer(await self._provider.identify(request.match_info["home"])))

    async def _verify(self, request: web.Request) -> web.Response:
        asked = await _body(request, VerifyRequest)
        reply = await self._provider.verify(request.match_info["home"], asked.pseudonym)
        verified = reply.findings.verified or (None if reply.findings.no_signal else False)
        return _json(self._answer(reply) | {"verified": verified})

    async def _features(self, request: web.Request) -> web.Response:
        return _json(self._answer(await self._provider.features(request.match_info["home"])))

    async def _accept(self, request: web.Request) -> web.Response:
        await self._provider.accept(request.match_info["home"], (await _body(request, AcceptRequest)).code)
        return _json({})

    def _known(self) -> dict[str, Known]:
        """An empty list would say that nobody has granted anything."""
        if not self._homes.listed:
            raise NotAnswered(
                StatusCode.UNAVAILABLE, f"The homes are not known yet. {self._homes.trouble}", UNREACHABLE
            )
        return self._homes.known

    def _answer(self, reply: Reply) -> Form:
        if known := self._homes.known.get(reply.home):
            known.queries_left = reply.queries_left
        return {"home": reply.home, "queries_left": reply.queries_left} | presence_form(reply)


async def _body(request: web.Request, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(await request.read(), type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise HushwaveError(
            "The body is not the JSON that this call takes.", "See /openapi.json.", detail=error
        ) from None


def _json(content: object, status: int = 200) -> web.Response:
    headers = {"Cache-Control": "no-store"}
    return web.Response(
        body=msgspec.json.encode(content), status=status, content_type="application/json", headers=headers
    )


def _error(status: int, reason: str, message: str) -> web.Response:
    return _json({"reason": reason, "message": message}, status)
