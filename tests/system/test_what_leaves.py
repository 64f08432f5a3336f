"""Searches for a home's secrets in all that it sent, and in all that the coordinator kept."""

import numpy as np
import pytest
import redis

from hushwave.v1.identity_pb2 import IdentifyRequest
from hushwave.v1.identity_pb2_grpc import IdentityServiceStub
from hushwave_client.capture.files import read_pieces
from hushwave_client.privacy.grants import revoke
from hushwave_client.storage.rooms import rooms, takes
from hushwave_lab.demo.stages import ROOM
from tests.federation import channel

RUN = 8
"""So many numbers in a row cannot match by chance."""


def spellings(numbers):
    run = np.asarray(numbers).ravel()[:RUN]
    texts = (separator.join(map(str, run.tolist())).encode() for separator in (",", ", ", " "))
    return [*(run.astype(kind).tobytes() for kind in ("<f2", "<f4", "<f8", ">f4")), *texts]


def as_field(name):
    """As a protobuf field or a quoted string: three letters alone do turn up in megabytes of masked bytes."""
    return [b"\x12" + bytes([len(name)]) + name.encode(), f'"{name}"'.encode(), name.encode("utf-16-le")]


def secrets_of(town, house):
    files = sorted((town.folder / "signal" / house.name).glob("*.csv"))
    rows = [path.read_bytes().splitlines()[3].split(b"[")[1].strip(b']"') for path in files]
    values = [np.array(row.split(b","), int)[12:] for row in rows]
    gallery = rooms(house.home)[ROOM].gallery.arrays().values()
    templates = [row for array in gallery if array.dtype.kind == "f" and array.ndim == 2 for row in array[:20]]
    return {
        "sample": [
            *(spelling for row in values for spelling in [row[:24].astype("i1").tobytes(), *spellings(row)]),
            *(next(read_pieces(path)).csi[3].tobytes()[:32] for path in files),
        ],
        "description": [s for take in takes(house.home, ROOM).values() for s in spellings(take.windows[0])],
        "template": [s for row in templates if len(set(row[:RUN])) == RUN for s in spellings(row)],
        "name": [spelling for name in house.stage.residents for spelling in as_field(name)],
    }


def found(secrets, haystack):
    assert all(secrets.values())
    return {kind for kind, needles in secrets.items() if any(needle in haystack for needle in needles)}


def sent(town, since=0):
    return b"".join(raw for _, raw in town.tap.sent[since:])


def test_a_home_sends_no_sample_description_template_or_name(town):
    assert {request.round.WhichOneof("reply") for request in town.tap.requests()} >= {"update", "revealed"}
    assert town.tap.answers()
    assert found(secrets_of(town, town.houses[0]), sent(town)) == set()


@pytest.mark.parametrize("kind", ["sample", "description", "template", "name"])
def test_control_a_planted_secret_is_found(town, kind):
    """The home echoes a query's nonce, so a provider who knew a secret could make it pass through the stream."""
    secrets, provider, since = secrets_of(town, town.houses[0]), town.granted(), len(town.tap.sent)
    with channel(provider.credentials) as line:
        IdentityServiceStub(line).Identify(IdentifyRequest(home="alder", nonce=secrets[kind][0]), timeout=30)
    assert found(secrets, sent(town, since)) == {kind}
    del town.tap.sent[since:]


def test_a_plain_grant_shows_the_granted_name_and_still_no_other(town):
    provider, since = town.granted(names=True, occupancy=True, plain=True), len(town.tap.sent)
    for person in ("Ada", "Ben"):
        town.bring(person)
        provider.identify("alder")
    revoke(town.home, provider.credentials.holder.name)
    names = {name: as_field(name) for name in ("Ada", "Ben")}
    assert found(names, sent(town, since)) == {"Ada"}
    del town.tap.sent[since:]


def kept_by_the_coordinator(town):
    readers = {
        b"string": lambda key: [store.get(key)],
        b"hash": lambda key: [part for pair in store.hgetall(key).items() for part in pair],
        b"set": lambda key: store.smembers(key),
        b"zset": lambda key: store.zrange(key, 0, -1),
        b"list": lambda key: store.lrange(key, 0, -1),
        b"none": lambda key: [],
    }
    with redis.Redis.from_url(town.federation.redis_url) as store:
        parts = [part or b"" for key in store.scan_iter() for part in [key, *readers[store.type(key)](key)]]
    servers = [town.federation.redis, town.federation.registrar, *town.federation.replicas]
    return b"\0".join(parts), b"".join(server.log.read_bytes() for server in servers)


def test_redis_and_the_logs_hold_no_name_template_or_single_update(town):
    stored, logged = kept_by_the_coordinator(town)
    published = next(message.model.weights for message in town.tap.received if message.HasField("model"))
    assert published[-64:] in stored
    assert b"round applied" in logged
    updates = [request.round.update.words[-32:] for request in town.tap.requests() if request.round.HasField("update")]
    for house in town.houses:
        assert found(secrets_of(town, house) | {"update": updates}, stored + logged) == set()
        assert not any(name.encode() in logged for name in house.stage.residents)


def test_control_what_is_planted_in_redis_is_found(town):
    secrets = secrets_of(town, town.houses[0])
    with redis.Redis.from_url(town.federation.redis_url) as store:
        store.hset("planted", mapping={kind: needles[0] for kind, needles in secrets.items()})
        assert found(secrets, kept_by_the_coordinator(town)[0]) == set(secrets)
        store.delete("planted")
