"""From facts about a home to findings. Nothing here looks at a radio, a disk or a clock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Self

from hushwave_client.capture.live.health import GOOD_RATE, MOST_SWITCHING, Health
from hushwave_client.capture.radio import differences
from hushwave_client.capture.recording import Radio
from hushwave_common.errors import HushwaveError, explained

if TYPE_CHECKING:
    from hushwave_common.certificates import Credentials

MOST_LOSS = 0.3
MOST_DAMAGE = 0.05
RIVAL_SHARE = 0.5
"""A second transmitter with this many packets for each of the first's may take its place."""
LEAST_FREE_BYTES = 100 << 20
MAX_CLOCK_ERROR = 30
CLOCK_SLACK = 3600.0


@dataclass(frozen=True)
class Finding:
    check: str
    ok: bool
    message: str
    remedy: str = ""
    room: str | None = None
    detail: str = ""
    terminal: str = ""
    """As in a `HushwaveError`: the page shows neither."""

    @classmethod
    def of(cls, check: str, ok: bool, message: str, remedy: str, room: str | None = None) -> Self:
        """The remedy is kept only if it is needed."""
        return cls(check, ok, message, "" if ok else remedy, room)

    @classmethod
    def problem(cls, check: str, error: HushwaveError | OSError, room: str | None = None) -> Self:
        """Of an error that does not give its remedy apart, the last sentence is taken for it."""
        error = explained(error)
        cause, remedy = error.cause, error.remedy
        if not remedy and ". " in cause:
            cause, remedy = cause.rsplit(". ", 1)
            cause += "."
        return cls(check, False, cause, remedy, room, error.detail, error.terminal)


def check_radio(room: str, health: Health, enrolled: Radio | None) -> list[Finding]:
    if health.radio is None:
        return [Finding.problem("radio", HushwaveError(health.silence, detail=health.detail), room)]
    radio, rfid = health.radio, health.radio.family == "rfid"
    findings = [
        Finding("radio", True, f"It delivers {_outline(radio)}.", room=room),
        Finding.of(
            "rate",
            health.rate >= GOOD_RATE,
            f"{health.rate:.0f} {'tag reads' if rfid else 'packets'} arrive each second.",
            f"At least {GOOD_RATE} are needed. "
            + ("Move the tags closer to the antenna." if rfid else "Make the transmitter send about 100 a second."),
            room,
        ),
        Finding.of(
            "damage",
            health.skipped <= MOST_DAMAGE,
            f"{health.skipped:.0%} of the records arrive damaged.",
            "Use a shorter cable, close other programs that read the port, or lower the packet rate.",
            room,
        ),
    ]
    if not rfid:
        message = f"{health.loss:.0%} of the packets are missing from an even stream."
        remedy = "Use a transmitter with a steady pace, move it closer, choose a quieter channel or raise the baud."
        findings.append(Finding.of("loss", health.loss <= MOST_LOSS, message, remedy, room))
    if health.transmitters:
        findings.append(_check_transmitters(room, health.transmitters))
    if health.switching is not None:
        findings.append(_check_switching(room, health.switching))
    if enrolled:
        findings.append(_check_match(room, radio, enrolled))
    return findings


def _outline(radio: Radio) -> str:
    if radio.family == "rfid":
        return f"reads of {len(radio.tags)} RFID tags"
    channel = f" on channel {radio.channel}" if radio.channel else ""
    return f"{radio.family} packets of {radio.antennas} × {radio.tones} tones{channel}"


def _check_transmitters(room: str, shares: Mapping[str, float]) -> Finding:
    (first, most), *others = shares.items()
    heard = ", ".join(f"{sender} ({share:.0%})" for sender, share in list(shares.items())[:4])
    return Finding.of(
        "transmitters",
        all(share < RIVAL_SHARE * most for _, share in others),
        f"It hears {heard}.",
        f"Name the one across the spot in the room's source, as in ?transmitter={first}.",
        room,
    )


def _check_switching(room: str, share: float) -> Finding:
    if share <= MOST_SWITCHING:
        message = "No second transmitter shows, but its packets name none, so one could go unnoticed."
        return Finding("transmitters", True, message, room=room)
    message = (
        f"It seems to mix several transmitters: {share:.0%} of its packets jump from one shape to another. "
        "Motion and names cannot be trusted."
    )
    remedy = "Set the board up to hear your router alone."
    terminal = (
        "Let the board hear one alone: provision a RuView node with --filter-mac and your router's Wi-Fi address."
    )
    return Finding("transmitters", False, message, remedy, room, terminal=terminal)


def _check_match(room: str, radio: Radio, enrolled: Radio) -> Finding:
    if found := differences(radio, enrolled):
        message = f"It is not the radio that the room enrolled with: {'; '.join(found)}."
        remedy = "Set the radio up as it was, or remove the room and enroll again."
        return Finding("match", False, message, remedy, room)
    if 2 * len(missing := set(enrolled.tags) - set(radio.tags)) > len(enrolled.tags):
        message = f"{len(missing)} of the room's {len(enrolled.tags)} tags do not answer."
        return Finding("match", False, message, "Clear the spot, and put the tags back where they were.", room)
    return Finding("match", True, "It is set up as when the room enrolled.", room=room)


def check_filter(room: str, interfaces: Sequence[str]) -> list[Finding]:
    """For a Nexmon radio from which nothing arrives, given the interfaces that drop packets."""
    return [
        Finding(
            "rp_filter",
            False,
            f"Linux drops Nexmon's packets on {name}, which has no address.",
            "Give that network interface an address.",
            room,
            detail="tcpdump still shows them",
            terminal=f"Give it one with `sudo ip address add 10.10.10.1/24 dev {name}`.",
        )
        for name in interfaces
    ]


def check_enrollment(room: str, residents: int) -> Finding:
    """A room without residents still tells presence, so that is no problem."""
    enrolled = f"{residents} resident{'s are' if residents != 1 else ' is'} enrolled."
    nobody = "Nobody is enrolled, so the room tells presence but no names."
    return Finding("residents", True, enrolled if residents else nobody, room=room)


def check_clock(now: float, past: Mapping[str, float], ahead: float = 0) -> Finding:
    """`past` holds events that have certainly happened, by name. A board without a battery can boot years behind.

    `ahead` is in seconds, against the coordinator's clock.
    """
    remedy, terminal = "Set the machine's time.", "Set the time, for example with `timedatectl set-ntp true`."
    if abs(ahead) > MAX_CLOCK_ERROR:
        message = f"The clock is {abs(ahead):,.0f} s {'ahead of' if ahead > 0 else 'behind'} the coordinator's."
        or_else = "If it is right, tell the operator."
        return Finding("clock", False, message, f"{remedy} {or_else}", terminal=f"{terminal} {or_else}")
    for event, moment in past.items():
        if now < moment - CLOCK_SLACK:
            message = f"The clock says {_date(now)}, which is before {event} ({_date(moment)})."
            return Finding("clock", False, message, remedy, terminal=terminal)
    return Finding("clock", True, f"It is {_date(now)}.")


def check_disk(free_bytes: int) -> Finding:
    message = f"{free_bytes >> 20:,} MB are free."
    return Finding.of("disk", free_bytes >= LEAST_FREE_BYTES, message, f"Free at least {LEAST_FREE_BYTES >> 20} MB.")


def check_certificate(credentials: "Credentials", now: float) -> Finding:
    from hushwave_common.certificates import Role, Untrusted, certified  # a home that works alone has none

    certificate = credentials.holder.certificate
    start, end = certificate.not_valid_before_utc.timestamp(), certificate.not_valid_after_utc.timestamp()
    renew = f"Check the clock, and keep the agent running: it renews the certificate at {credentials.registrar}."
    try:
        certified(credentials.der, Role.HOME, credentials.authorities, start)
    except Untrusted as error:
        return Finding("certificate", False, str(error), "Leave the federation, and join with a new invite.")
    message = f"It names this home {credentials.holder.name}, from {_date(start)} to {_date(end)}."
    if now > end:
        message = f"It expired on {_date(end)}."
    return Finding.of("certificate", start <= now <= end - (end - start) / 6, message, renew)


def _date(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC"
