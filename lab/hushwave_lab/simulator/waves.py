"""How waves get from one antenna to another: straight, off walls and furniture, past bodies and off them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hushwave_lab.simulator.body import Body, Floats

Singles = NDArray[np.float32]
Complex = NDArray[np.complex64]

LIGHT = 299_792_458.0
_SCATTER = 0.5


@dataclass(frozen=True)
class Echoes:
    """The places where a room reflects."""

    points: Floats
    strength: NDArray[np.complex128]
    detour: Floats
    """Metres that each echo adds by bouncing about before it arrives."""


@dataclass(frozen=True)
class Pose:
    """Where a body is at some of a recording's times."""

    body: Body
    rows: slice
    parts: Singles
    """Times by parts by x, y and z."""
    in_view: Singles
    """For each time, from 0 behind the door to 1 in the room."""

    def among(self, kept: NDArray[np.bool_]) -> "Pose | None":
        """For a recording of only these times. None if the body is there at none of them."""
        if not (own := kept[self.rows]).any():
            return None
        first = int(kept[: self.rows.start].sum())
        return Pose(self.body, slice(first, first + int(own.sum())), self.parts[own], self.in_view[own])


class Link:
    """The paths from one antenna to another. The first is the straight one, and each other is an echo."""

    def __init__(self, sender: Floats, receiver: Floats, echoes: Echoes, hertz: Floats) -> None:
        wavenumbers = 2 * np.pi * hertz / LIGHT
        self._middle = float(wavenumbers.mean())
        # The straight path counts as an echo off the receiver itself.
        points = np.vstack([receiver, echoes.points])
        strength = np.append(1, echoes.strength)
        onward = np.linalg.norm(points - receiver, axis=1) + np.append(0, echoes.detour)
        lengths = np.linalg.norm(points - sender, axis=1) + onward
        self._paths = ((strength / lengths)[:, None] * np.exp(-1j * np.outer(lengths, wavenumbers))).astype("c8")
        # Across the band, where a body is adds next to no delay: that of the middle of the room stands for it.
        centre = np.array([0.0, 0.0, 1.0])
        detours = np.linalg.norm(centre - sender) + np.linalg.norm(points - centre, axis=1) + onward
        self._detours = (strength[:, None] * np.exp(-1j * np.outer(detours, wavenumbers - self._middle))).astype("c8")
        self._sender, self._receiver = sender.astype("f4"), receiver.astype("f4")
        self._points, self._onward = points.astype("f4"), onward.astype("f4")
        self.level = float(np.sqrt(np.mean(np.abs(self._paths.sum(axis=0)) ** 2)))
        """The amplitude that arrives in the empty room."""

    def response(self, gains: Complex, poses: Sequence[Pose]) -> Complex:
        """Times by frequencies, relative to free space at one metre. `gains` scale each path at each time."""
        gains = gains.copy()
        for pose in poses:
            shade = np.maximum(self._shade(self._sender, pose), self._shade(self._receiver, pose))
            gains[pose.rows] *= (1 - pose.body.absorption * shade) * turned(-pose.body.lag * shade)
        total: Complex = gains @ self._paths
        for pose in poses:
            total[pose.rows] += self._scattered(pose) @ self._detours
        return total

    def _scattered(self, pose: Pose) -> Complex:
        """Times by paths: what the body's parts send towards the receiver and towards every echo."""
        parts, shape = _by_part(pose)
        lit = np.linalg.norm(parts - self._sender, axis=1)[:, None]
        squares = (parts**2).sum(axis=1)[:, None] - 2 * parts @ self._points.T + (self._points**2).sum(axis=1)
        rest = np.sqrt(np.abs(squares)) + self._onward
        turn = (self._middle * (lit + rest)).reshape(shape)
        spans = pose.body.spans.astype("f4")[:, None, None]
        size = _SCATTER * pose.body.absorption * spans / (lit * rest + 0.1).reshape(shape)  # finite at an antenna
        waves = (size * np.cos(turn)).sum(axis=0) - 1j * (size * np.sin(turn)).sum(axis=0)
        return np.asarray(waves * pose.in_view[:, None])

    def _shade(self, antenna: Singles, pose: Pose) -> Singles:
        """Times by paths: from 0 to 1, how squarely the body stands between the antenna and each point."""
        parts, shape = _by_part(pose)
        parts, rays = parts - antenna, self._points - antenna
        lengths = np.linalg.norm(rays, axis=1) + 1e-6
        along = parts @ (rays / lengths[:, None]).T
        nearest = np.minimum(np.maximum(along, 0), lengths)
        missed_by_squared = ((parts**2).sum(axis=1)[:, None] + nearest * (nearest - 2 * along)).reshape(shape)
        radii = pose.body.radii.astype("f4")[:, None, None]
        falloff = np.minimum(missed_by_squared / (2 * (1.4 * radii) ** 2), 30)  # further, and floats get slow
        cover = (radii / pose.body.girth) ** 2 * np.exp(-falloff)
        return np.asarray(np.tanh(cover.sum(axis=0)) * pose.in_view[:, None])


def turned(radians: NDArray[np.floating]) -> Complex:
    """exp(i radians), several times as fast."""
    angles, turns = radians.astype(np.float32, copy=False), np.empty(radians.shape, np.complex64)
    turns.real, turns.imag = np.cos(angles), np.sin(angles)
    return turns


def _by_part(pose: Pose) -> tuple[Singles, tuple[int, int, int]]:
    """Every position in one list, and the shape that makes its rows parts by times again."""
    times, parts, _ = pose.parts.shape
    return pose.parts.transpose(1, 0, 2).reshape(-1, 3), (parts, times, -1)
