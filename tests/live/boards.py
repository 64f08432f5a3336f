"""Prebuilt firmware as it looks from the network, written from its makers' descriptions of the wire."""

import asyncio
import socket
import struct
import threading
from contextlib import asynccontextmanager, contextmanager, suppress

import numpy as np
from aiohttp import web
from zeroconf import DNSIncoming, DNSOutgoing, ServiceInfo

from tests.live.rigs import TONES

ROUTER = "aa:bb:cc:00:00:01"
VITALS = struct.pack("<IB27x", 0xC5110002, 1)
OTHER_KINDS = [VITALS, struct.pack("<IB43x", 0xC5110003, 1), struct.pack("<I28x", 0xC511A110), b"\0\x81\x11\xc5" * 9]


def pairs(csi, centre):
    """52 tones among 64 bins, imaginary part first."""
    bins = np.zeros((64, 2), np.int8)
    bins[TONES + centre] = np.column_stack([csi.imag, csi.real])
    return bins.tobytes()


def ruview_frame(number, values, node=1, megahertz=2437):
    return struct.pack("<IBBHIIbbBB", 0xC5110001, node, 1, len(values) // 2, megahertz, number, -52, -92, 0, 0) + values


def espectre_frame(number, seconds, values, version=8):
    prefix = struct.pack(
        "<4sBBH16sQHHQQQ", b"ESPR", 1, version, 60, b"s" * 16, number + 1, 64 + len(values), 0, 0, 0, 0
    )
    clock = 7 * 10**9 + round(seconds * 1e6)
    record = struct.pack("<HBBBBIHHQQ", 0x4353, version, 64, 3, 8, number, len(values) // 2, len(values), 99, clock)
    return prefix + record + struct.pack("<IQBbbQIIBBB", 0, 0, 6, -52, -92, 0, 0, number, 2, 2, 1) + values


class Espectre:
    """Its stream gives what is put in `chunks`, and is cut at a None."""

    def __init__(self):
        self.chunks = asyncio.Queue()
        self.resources = {"wifi": {"bssid": ROUTER.upper()}, "sensing": {"enabled": True}}
        self.origin = None
        self.streaming = False
        self.requests = []

    async def answer(self, request):
        self.requests.append((request.method, request.headers.get("Origin")))
        name = request.match_info["name"]
        if self.origin and request.headers.get("Origin") != self.origin:
            raise web.HTTPForbidden
        if name in self.resources:
            found = self.resources[name]
            return found() if callable(found) else web.json_response(found)
        if self.streaming:
            raise web.HTTPConflict
        self.streaming, response = True, web.StreamResponse()
        try:
            while chunk := await self.chunks.get():
                await response.prepare(request)  # the headers leave with the first record
                await response.write(chunk)
            request.transport.close()
        finally:
            self.streaming = False
        return response

    async def play(self, frames, seconds_each=0.01):
        for first in range(0, len(frames), 4):
            self.chunks.put_nowait(b"".join(frames[first : first + 4]))
            await asyncio.sleep(4 * seconds_each)


@asynccontextmanager
async def espectre():
    board, app = Espectre(), web.Application()
    app.router.add_route("*", "/espectre/v1/{name}", board.answer)
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    board.source = f"espectre3://127.0.0.1:{runner.addresses[0][1]}"
    try:
        yield board
    finally:
        await runner.cleanup()


@contextmanager
def repeating(step, seconds=0.0):
    done = threading.Event()

    def repeat():
        while not done.wait(seconds):
            step()

    (thread := threading.Thread(target=repeat)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def announced(name, port, frontend="native"):
    """Answers mDNS queries on loopback alone, and never sends multicast."""
    kind, group = "_espectre._tcp.local.", "224.0.0.251"
    facts = {"name": name, "frontend": frontend, "path": "/espectre/v1"}
    info = ServiceInfo(kind, f"b{port}.{kind}", port, 0, 0, facts, f"b{port}.local.", parsed_addresses=["127.0.0.1"])

    def answer():
        with suppress(TimeoutError):
            data, asker = listener.recvfrom(9000)
            reply = DNSOutgoing(0x8400, multicast=False, id_=DNSIncoming(data).id)
            for record in (info.dns_pointer(), info.dns_service(), info.dns_text(), *info.dns_addresses()):
                reply.add_answer_at_time(record, 0)
            if asker[0].startswith("127."):
                mouth.sendto(reply.packets()[0], asker)

    with socket.socket(type=socket.SOCK_DGRAM) as listener, socket.socket(type=socket.SOCK_DGRAM) as mouth:
        mouth.bind(("127.0.0.1", 0))
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((group, 5353))
        membership = socket.inet_aton(group) + socket.inet_aton("127.0.0.1")
        listener.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)
        listener.settimeout(0.05)
        with repeating(answer):
            yield
