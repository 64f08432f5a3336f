"""How waves get from one antenna to another: straight, off walls and furniture, past bodies and off them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hushwave_lab.simulator.body import Body, Floats

Complex = NDArray[np.complex128]

LIGHT = 299_792_458.0


@dataclass(frozen=True)
class Echoes:
    """The places where a room reflects."""

    points: Floats
    strength: Complex
    detour: Floats
    """Metres that each echo adds by bouncing about before it arrives."""


def response(
    sender: Floats, receiver: Floats, echoes: Echoes, poses: Sequence[tuple[Body, Floats]], hertz: Floats
) -> Complex:
    """Times by frequencies, relative to free space at one metre. A room without bodies gives one row."""
    wavenumbers = 2 * np.pi * hertz / LIGHT
    middle = wavenumbers.mean()

    # The straight path counts as an echo off a point halfway along it.
    points = np.vstack([(sender + receiver) / 2, echoes.points])
    strength, detour = np.append(1, echoes.strength), np.append(0, echoes.detour)
    outward, onward = _distance(sender, points), _distance(points, receiver) + detour
    gains = (strength / (outward + onward))[None]
    for body, parts in poses:
        shade = np.maximum(_shade(sender, points, body, parts), _shade(receiver, points, body, parts))
        gains = gains * (1 - body.absorption * shade) * np.exp(-1j * body.lag * shade)
    total: Complex = gains @ np.exp(-1j * np.outer(outward + onward, wavenumbers))

    # Each part scatters towards the receiver and towards every echo. Across the band, its own size adds no delay.
    for body, parts in poses:
        lit = _distance(sender, parts)[..., None]
        rest = _distance(parts[..., None, :], echoes.points) + onward[1:]
        rest = np.concatenate([_distance(parts, receiver)[..., None], rest], axis=-1)
        turn = (middle * (lit + rest)).astype(np.float32)
        size = 0.25 * body.absorption * body.radii[:, None] / (lit * rest)
        scattered = (size * np.cos(turn)).sum(axis=1) - 1j * (size * np.sin(turn)).sum(axis=1)
        spot = np.array([0.0, 0.0, body.height / 2])
        lengths = _distance(sender, spot) + np.append(
            _distance(spot, receiver), _distance(spot, echoes.points) + onward[1:]
        )
        total = total + (scattered * strength) @ np.exp(-1j * np.outer(lengths, wavenumbers - middle))
    return total


def _distance(here: Floats, there: Floats) -> Floats:
    gap = here - there
    distance: Floats = np.sqrt(np.einsum("...i,...i", gap, gap))
    return distance


def _shade(antenna: Floats, points: Floats, body: Body, parts: Floats) -> Floats:
    """Times by points: from 0 to 1, how squarely the body stands between the antenna and each point."""
    lengths = _distance(antenna, points)
    along = (parts - antenna) @ ((points - antenna) / lengths[:, None]).T
    nearest = np.clip(along, 0, lengths)
    missed_by_squared = _distance(antenna, parts)[..., None] ** 2 - 2 * along * nearest + nearest**2
    radii = body.radii[:, None]
    cover = (radii / body.girth) ** 2 * np.exp(-missed_by_squared / (2 * (1.4 * radii) ** 2))
    shade: Floats = np.tanh(cover.sum(axis=1))
    return shade
