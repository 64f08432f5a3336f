"""Which radio a room has, and whether a recording comes from it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace

import numpy as np

from hushwave_client.capture.recording import Packets, Radio, Recording, TagReads
from hushwave_common.errors import HushwaveError

IN_PLACE = 0.02
"""A tag belongs to the room if it answers in this share of all seconds. A body can hide it for most of them."""
MAX_TAGS = 512
UNKNOWN_RADIO = "an array or a table that does not show its radio"


class WrongRadio(HushwaveError):
    """A recording that cannot be compared with the room's."""


def settle_radio(recordings: Iterable[Recording]) -> Radio:
    """The radio that most of the recordings come from, with the tags that are in place across them."""
    heard = [recording for recording in recordings if len(recording.time)]
    if not heard:
        raise HushwaveError("The recordings hold no usable signal. Check the radio, and record again.")
    votes = Counter(replace(recording.radio, tags=()) for recording in heard)
    radio = min(votes, key=lambda radio: (-votes[radio], str(astuple(radio))))
    takes = [recording for recording in heard if isinstance(recording, TagReads)]
    return replace(radio, tags=tags_in_place(takes)) if radio.family == "rfid" else radio


def tags_in_place(takes: Sequence[TagReads]) -> tuple[str, ...]:
    seconds: Counter[str] = Counter()
    seen_in: Counter[str] = Counter()
    total = 0
    for take in takes:
        second, tags = take.time.astype(np.intp), take.radio.tags
        total += len(np.unique(second))
        answers = Counter(tags[place] for place in np.unique(second * len(tags) + take.tag) % len(tags))
        seconds.update(answers)
        seen_in.update(answers.keys())
    # Once there is enough to go by, a tag must have come back: in another second, and in another take.
    fewest_seconds, fewest_takes = max(IN_PLACE * total, 1 + (total > 2)), 1 + (len(takes) > 2)
    tags = tuple(sorted(tag for tag in seconds if seconds[tag] >= fewest_seconds and seen_in[tag] >= fewest_takes))
    if not tags:
        raise HushwaveError("No RFID tag stays in view across the recordings. Fix the tags in place, and record again.")
    if len(tags) > MAX_TAGS:
        raise HushwaveError(
            f"The reader sees {len(tags)} tags, and a room can have {MAX_TAGS}. Lower its power or filter by EPC."
        )
    return tags


def conform(recording: Recording, radio: Radio) -> Recording:
    """The recording as the room's radio gives it: on the room's tags, and without any others."""
    if not len(recording.time):
        return silence(radio)
    if found := differences(recording.radio, radio):
        other_sender = radio.transmitter and recording.radio.transmitter not in ("", radio.transmitter)
        how = f" (?transmitter={radio.transmitter} in its source shuts others out)" if other_sender else ""
        raise WrongRadio(
            f"This recording comes from another radio than the room's other recordings: {'; '.join(found)}. "
            f"Use the room's radio as it was set up{how}, or enroll in a new room with this one."
        )
    if isinstance(recording, Packets):
        return replace(recording, radio=radio)
    places = {name: place for place, name in enumerate(radio.tags)}
    tag = np.array([places.get(name, -1) for name in recording.radio.tags], np.intp)[recording.tag]
    own = tag >= 0
    time = recording.time[own]
    return TagReads(radio, time - time[:1], tag[own], recording.rssi[own], recording.phase[own], recording.doppler[own])


def differences(found: Radio, room: Radio) -> list[str]:
    if found.family != room.family:
        its, ours = (UNKNOWN_RADIO if radio.family == "array" else radio.family for radio in (found, room))
        return [f"it is {its}, not {ours}"]
    if room.family == "rfid" and set(found.tags).isdisjoint(room.tags):
        return [f"it has none of the room's tags ({', '.join(found.tags[:2])} in place of {', '.join(room.tags[:2])})"]
    facts = (
        ("its antenna count is", found.antennas, room.antennas),
        ("its tone count is", found.tones, room.tones),
        ("it is on channel", found.channel, room.channel),
        ("its transmitter is", found.transmitter, room.transmitter),
    )
    return [f"{fact} {its}, not {ours}" for fact, its, ours in facts if its and ours and its != ours]


def silence(radio: Radio) -> Recording:
    if radio.family == "rfid":
        nothing = np.empty(0, np.float32)
        return TagReads(radio, np.empty(0), np.empty(0, np.intp), nothing, nothing, nothing)
    return Packets(radio, np.empty(0), np.empty((0, radio.antennas, radio.tones), np.complex64))
