"""Real certificates and real rounds, with the network replaced by a function that may lose or bend any message."""

import time
from copy import deepcopy
from datetime import timedelta
from functools import cache

from cryptography.hazmat.primitives.asymmetric import ec

from hushwave.v1 import round_pb2 as wire
from hushwave_client.federation.member import Member, Refused
from hushwave_common.certificates import Credentials, Role
from hushwave_common.membership import private_pem
from hushwave_common.secagg.ring import encode
from hushwave_server.registrar.authority import Authority
from hushwave_server.training.aggregation import Aggregation
from hushwave_server.training.strategy import STEPS as TAKES

STEPS = ("announcement", "keys", "shares", "survivors", "unmask")


@cache
def authority(name):
    return Authority.new("127.0.0.1:1", "127.0.0.1:2", time.time())


@cache
def credentials(name, role=Role.HOME, issuer="ours", age=0):
    key = ec.generate_private_key(ec.SECP256R1())
    certificate = authority(issuer).certify(role, name, key.public_key(), time.time() - age, timedelta(days=7))
    return Credentials(private_pem(key), certificate, authority("ours").bundle, "127.0.0.1:1", "127.0.0.1:2")


def names(count):
    return [f"home-{number:02}" for number in range(count)]


def announce(cohort, **fields):
    return wire.Announcement(**{"serial": 1, "family": "f", "run": "r", "share": 0.5, "cohort": cohort} | fields)


def opening_step(announcement):
    return wire.RoundStep(serial=announcement.serial, announcement=announcement.SerializeToString())


class PlainHome:
    """A home that always has the same update."""

    def __init__(self, name, update, noise=0.0):
        self.credentials, self.update, self.noise, self.member = credentials(name), update, noise, None

    def __call__(self, step):
        try:
            if step.HasField("announcement"):
                self.member = Member(step.announcement, self.credentials, self.noise)
                return self.member.greet(self.credentials)
            return self.member.reply(step, self.credentials, lambda: encode(self.update), time.time())
        except Refused as refusal:
            return wire.RoundReply(serial=step.serial, refusal=refusal.reason)


def run_round(homes, announcement, size, bend=lambda home, step: step, seen=None):
    """The opened sum. `bend` gives the step that a home really gets, or None; `seen` collects (home, reply)."""
    cohort, seen = Aggregation(announcement, size, authority("ours").bundle, time.time()), [] if seen is None else seen
    for take in TAKES:
        bent = {home: bend(home, deepcopy(step)) for home, step in cohort.steps.items()}
        replies = {home: homes[home](step) for home, step in bent.items() if step is not None}
        seen += replies.items()
        take(cohort, replies)
    return cohort.opened


def replies_of(seen, kind):
    return {home: getattr(reply, kind) for home, reply in seen if reply.WhichOneof("reply") == kind}
