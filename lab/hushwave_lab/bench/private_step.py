"""One private step of the default encoder, beside Opacus on the same network, rows, loss, clipping and optimiser."""

import warnings
from collections.abc import Callable
from functools import partial
from timeit import timeit

import numpy as np
import torch
from opacus import PrivacyEngine
from threadpoolctl import threadpool_limits
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

from hushwave_client.capture.recording import Radio
from hushwave_client.privacy.update import protected_update
from hushwave_client.recognition.default import shared
from hushwave_client.recognition.default.encoder import EncoderLearner
from hushwave_client.recognition.recipe import Enrollment, Take
from hushwave_common.chance import Chance
from hushwave_common.errors import HushwaveError
from hushwave_common.plan import Progress, Vector
from hushwave_common.secagg.ring import decode
from hushwave_lab.bench.figure import Figure, speedup
from hushwave_lab.bench.timing import least_times

NOISE, STEPS = 5.0, 5
RADIO = Radio("array")


class Network(nn.Module):
    def __init__(self, start: shared.Shared) -> None:
        super().__init__()
        self.first = nn.Linear(len(start.first), shared.HIDDEN, bias=False)
        self.second = nn.Linear(shared.HIDDEN, shared.CODE, bias=False)
        self.load_state_dict({f"{name}.weight": torch.tensor(getattr(start, name).T) for name in ("first", "second")})

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.as_tensor(self.second(shared.GAIN * self.first(inputs).relu()))

    def gradient(self) -> Vector:
        return np.concatenate([np.array(layer.grad).T.ravel() for layer in self.parameters()])


class PullToCode(nn.Module):
    reduction = "sum"
    """Opacus changes it."""

    def forward(self, outputs: Tensor, codes: Tensor) -> Tensor:
        losses: Tensor = -2 * outputs.detach().norm(dim=1) * torch.cosine_similarity(outputs, codes)
        return losses.sum() if self.reduction == "sum" else losses


def compare(width: int, recordings: int) -> Figure:
    """Opacus's faster mode counts. Each recording is one window, as Opacus clips by the row."""
    windows = np.random.default_rng(0).normal(0, shared.USUAL_SPREAD, (recordings, width)).astype(np.float32)
    takes = [Take(f"resident {row % 4}", window[None]) for row, window in enumerate(windows)]
    learner, plan = EncoderLearner(Enrollment(RADIO, takes, b"secret")), shared.plan(width)
    zeros = np.zeros(plan.size, np.float32)
    progress, everyone = Progress(plan.rounds - 1, zeros, zeros, zeros), np.ones(recordings, np.bool_)

    def ours() -> None:
        update = protected_update(
            learner, plan, shared.WEIGHTS, zeros, eligible=everyone, noise=NOISE, cohort=3, chance=Chance()
        )
        progress.advance(plan, decode(update), 1)

    codes = np.array([shared.code_of(b"secret", take.person) for take in takes])
    with_opacus = partial(opacus_step, shared.Shared.of(zeros, width), windows, codes)
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        clipped, modes = learner.update(zeros, shared.WEIGHTS, np.arange(recordings)), ("hooks", "ghost")
        if not all(np.allclose(with_opacus(mode, 0)().gradient(), -clipped, atol=1e-3) for mode in modes):
            raise HushwaveError("Opacus's clipped gradient is not ours, so the two cannot be compared.")
        steps = [ours, *(with_opacus(mode, NOISE) for mode in modes)]
        own, *peers = np.divide(least_times(*(partial(timeit, step, number=STEPS) for step in steps), turns=8), STEPS)
    return speedup(f"private step, {recordings:,} recordings of {width} numbers: speed over Opacus", own, min(peers), 2)


def opacus_step(start: shared.Shared, windows: Vector, codes: Vector, mode: str, noise: float) -> Callable[[], Network]:
    network, rows = Network(start), TensorDataset(torch.tensor(start.inputs(windows)), torch.tensor(codes))
    private, optimiser, *rest = PrivacyEngine().make_private(
        module=network,
        optimizer=torch.optim.Adam(network.parameters(), fused=True),
        criterion=PullToCode(),
        data_loader=DataLoader(rows, len(rows)),
        noise_multiplier=noise,
        max_grad_norm=1.0,
        loss_reduction="sum",
        poisson_sampling=False,
        grad_sample_mode=mode,
    )
    loss, (inputs, goals) = rest[0] if mode == "ghost" else PullToCode(), rows.tensors

    def step() -> Network:
        optimiser.zero_grad()
        loss(private(inputs), goals).backward()
        optimiser.step()
        return network

    return step
