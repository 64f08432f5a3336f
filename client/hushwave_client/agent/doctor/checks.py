"""Gathering the facts about a home. A check that cannot be made never keeps the others from being made."""

import asyncio
import os
import shutil
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from dataclasses import replace
from pathlib import Path

from hushwave_client.agent.doctor.findings import (
    Finding,
    check_certificate,
    check_clock,
    check_disk,
    check_enrollment,
    check_filter,
    check_radio,
)
from hushwave_client.agent.doctor.interfaces import filtering_interfaces
from hushwave_client.capture.live.sources import PATIENCE, Health, Silence, Source, Vitals, listen, parse_source
from hushwave_client.capture.recording import Radio
from hushwave_client.storage.folder import RESTORED, Home
from hushwave_client.storage.names import tidy_name
from hushwave_client.storage.rooms import Room, rooms
from hushwave_client.storage.switches import Switches
from hushwave_common.errors import HushwaveError

_WINDOW, _WINDOWS = 1.0, 3
_SET_ROOM = "Run `hushwave room set NAME SOURCE`."


async def examine(
    home: Home,
    healths: Mapping[str, Health] | None = None,
    membership: Callable[[], Awaitable[list[Finding]]] | None = None,
) -> list[Finding]:
    """`healths` are by source. It listens for a few seconds to each receiver that is not among them.

    `membership` stands in for `check_membership`, for a caller that asks too often to call the coordinator each time.
    """
    findings = _check_folder(home.folder)
    kept: dict[str, Room] | None = None
    sources: dict[str, list[str]] | None = None
    try:
        kept = rooms(home)
    except (HushwaveError, OSError) as error:
        findings.append(Finding.problem("store", error))
    else:
        findings += _check_sharing(home.switches())
    try:
        configured = home.settings().rooms.items()
        sources = {tidy_name(name, kept or ()): [room.source, *room.receivers] for name, room in configured}
    except (HushwaveError, OSError) as error:
        findings.append(Finding.problem("settings", error))
    if kept == {} and sources == {}:
        findings.append(
            Finding("radio", False, "This home has no room yet.", "Add one under Set up.", terminal=_SET_ROOM)
        )

    async def check_room(name: str) -> list[Finding]:
        room, found = (kept or {}).get(name), []
        if sources is not None:
            enrolled = room.setup.radio if room else None
            found += await _check_receivers(name, sources.get(name, [""]), healths or {}, enrolled)
        if kept is not None:
            found.append(check_enrollment(name, len(room.takes) if room else 0))
        return found

    *of_rooms, of_federation = await asyncio.gather(
        *map(check_room, {**(kept or {}), **(sources or {})}),
        membership()
        if membership and kept is not None
        else asyncio.to_thread(check_membership, home, kept is not None),
    )
    return [*findings, *of_federation, *(finding for found in of_rooms for finding in found)]


def _check_folder(folder: Path) -> list[Finding]:
    nearest = next(place for place in (folder, *folder.parents) if os.access(place, os.F_OK))
    if not os.access(nearest, os.W_OK | os.X_OK):
        finding = Finding("folder", False, f"This user cannot write to {nearest}.", "Run as its owner, or give --home.")
    elif nearest != folder:
        finding = Finding("folder", True, f"{folder} will be made when it is first needed.")
    elif folder.stat().st_mode & 0o077:
        message = f"Other users can look into {folder}."
        finding = Finding("folder", False, message, "Make it private.", terminal="Close it with `chmod 700`.")
    else:
        finding = Finding("folder", True, f"{folder} is private.")
    return [finding, check_disk(shutil.disk_usage(nearest).free)]


def _check_sharing(switches: Switches) -> list[Finding]:
    """A pause that the household chose is no problem, but it explains why nobody gets an answer."""
    if switches.restored:
        return [Finding.problem("restore", RESTORED)]
    paused = "Sharing is paused, so no provider gets an answer."
    return (
        [Finding("sharing", True, paused, terminal="`hushwave privacy --resume` ends the pause.")]
        if switches.paused
        else []
    )


async def _check_receivers(
    room: str, sources: list[str], healths: Mapping[str, Health], enrolled: Radio | None
) -> list[Finding]:
    """The first source is the one that the room enrolled with. Where there are several, each finding names its own."""
    checks = [_check_receiver(room, text, healths.get(text), None if n else enrolled) for n, text in enumerate(sources)]
    return [
        replace(finding, message=f"{text}: {finding.message}")
        if sources[1:] and text not in finding.message
        else finding
        for text, found in zip(sources, await asyncio.gather(*checks), strict=True)
        for finding in found
    ]


async def _check_receiver(room: str, text: str, health: Health | None, enrolled: Radio | None) -> list[Finding]:
    if not text:
        return [
            Finding(
                "radio", False, "No radio is set for this room.", "Choose one under Set up.", room, terminal=_SET_ROOM
            )
        ]
    try:
        source = parse_source(text)
    except HushwaveError as error:
        return [Finding.problem("radio", error, room)]
    health = health or await _sound_out(source)
    findings = check_radio(room, health, enrolled)
    if source.kind == "nexmon" and health.radio is None:
        findings += check_filter(room, filtering_interfaces())
    return findings


async def _sound_out(source: Source) -> Health:
    vitals, windows = Vitals(), 0
    events = listen(source, lambda _: _WINDOW, vitals)
    with suppress(TimeoutError):
        async with aclosing(events), asyncio.timeout(PATIENCE):
            async for heard in events:
                windows = 0 if isinstance(heard, Silence) else windows + 1
                if windows == _WINDOWS or (isinstance(heard, Silence) and not heard.connected):
                    break
    return vitals.health()


def check_membership(home: Home, store_opens: bool = True) -> list[Finding]:
    """The clock, and the home's place in a federation."""
    now, past = time.time(), {"Hushwave was installed": Path(__file__).stat().st_mtime}
    credentials = home.credentials() if store_opens else None
    if store_opens and home.store.path.exists():
        past["the home was last changed"] = home.store.path.stat().st_mtime
    if credentials is None:
        alone = [Finding("coordinator", True, "This home works alone.")] if store_opens else []
        return [check_clock(now, past), *alone]

    past["the home's certificate was issued"] = credentials.holder.certificate.not_valid_before_utc.timestamp()
    coordinator, ahead = _check_coordinator(home, credentials.coordinator)
    return [check_clock(now, past, ahead), check_certificate(credentials, now), coordinator]


def _check_coordinator(home: Home, address: str) -> tuple[Finding, float]:
    """Also the seconds by which the home's clock is known to be ahead of the coordinator's."""
    from hushwave_client.federation.uplink import probe  # a home that works alone never loads gRPC

    try:
        ahead = probe(home)
    except HushwaveError as error:
        return Finding.problem("coordinator", error), 0
    return Finding("coordinator", True, f"{address} answers, and accepts this home."), ahead
