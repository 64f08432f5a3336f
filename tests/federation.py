"""A real federation on loopback, with light homes in it."""

import os
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import count

import grpc
import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from hushwave_common.certificates import Role
from hushwave_common.membership import CHANNEL_OPTIONS, tls
from hushwave_lab.loopback.crowd import Crowd, join_homes
from hushwave_lab.loopback.federation import Federation
from hushwave_lab.loopback.light_home import LightHome
from hushwave_provider.client import Provider

SOAK = os.environ.get("HUSHWAVE_SOAK") == "1"
SEALING_KEY = X25519PrivateKey.generate()
NUMBERS = count(1)


class Stage:
    """`federation` is running, and homes that are added live until the stage ends."""

    def __init__(self, federation, crowd, stack):
        self.federation, self.crowd, self._stack = federation, crowd, stack
        self.operator, self.wait_for = federation.operator, federation.wait_for

    def provider(self, address=None):
        credentials = self.federation.join(Role.PROVIDER, f"provider-{next(NUMBERS)}")
        credentials = replace(credentials, coordinator=address or credentials.coordinator)
        return self._stack.enter_context(Provider(credentials, SEALING_KEY))

    def homes(self, number, specs=(), granting=(), kind=LightHome, at=None):
        """Connected, and spread over the replicas unless `at` lists addresses."""
        grants = {each.credentials.holder.name: SEALING_KEY.public_key().public_bytes_raw() for each in granting}
        names = [f"home-{next(NUMBERS):04}" for _ in range(number)]
        homes = [kind(credentials, specs, grants) for credentials in join_homes(self.federation, names)]
        self.connect(homes, at)
        return homes

    def connect(self, homes, at=None):
        self.crowd.add(homes, at or self.federation.addresses)
        for address in self.federation.addresses:
            self.wait_for(lambda a=address: {home.name for home in homes} <= self.online(a), "homes to connect")

    def disconnect(self, homes):
        self.crowd.remove(homes)
        self.wait_for(lambda: not {home.name for home in homes} & self.online(), "homes to leave")

    def online(self, address=None):
        operator = self.federation.operator_at(address) if address else self.operator
        return {home.name for home in operator.homes() if home.online}

    def family(self, home):
        """The status of the home's first family."""
        return next(each for each in self.operator.training().families if each.id == next(iter(home.families)))

    def events(self, event, **facts):
        logged = [line for replica in self.federation.replicas for line in replica.events(event)]
        return sorted((line for line in logged if facts.items() <= line.items()), key=lambda line: line["time"])


@contextmanager
def staged(folder, replicas=1, **options):
    with Federation(folder, replicas, **options) as federation, Crowd() as crowd, ExitStack() as stack:
        yield Stage(federation, crowd, stack)


def channel(credentials):
    return grpc.secure_channel(credentials.coordinator, tls(credentials), CHANNEL_OPTIONS)


def status_of(call):
    """The status of a call that must fail."""
    with pytest.raises(grpc.RpcError) as failure:
        call()
    return failure.value.code()


def sleep_until(unix_time):
    time.sleep(max(0, unix_time - time.time()))
