"""A researcher's own torch module in the place of RFBP-Net's feature extractor."""

import copy
import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from hushwave_client.capture.recording import Radio, Recording
from hushwave_client.recognition.catalog import DEFAULT, find_recipe
from hushwave_client.recognition.recipe import Take, Windows
from hushwave_client.recognition.rfbp.network import flatten, load
from hushwave_client.recognition.rfbp.recipe import RfbpNet
from hushwave_common.errors import HushwaveError
from hushwave_common.plan import Vector
from hushwave_lab.recipes.seeding import global_generators, seeded


@dataclass(frozen=True, kw_only=True)
class NetworkRecipe(RfbpNet):
    """Trained with RFBP-Net's pairs and loss, and matched by WiPIN's matcher."""

    encoder: nn.Module | Callable[..., nn.Module]
    """From a batch of windows to a batch of embeddings. A module is copied with its weights, and never changed.

    A class or function makes one, and is given a window's shape if it needs arguments.
    """
    features: str = DEFAULT
    """The recipe whose features go in."""
    seed: int = 0
    """Of the weights that do not exist yet. Every home starts from the same ones."""

    def window_seconds(self, radio: Radio) -> float:
        return find_recipe(self.features).window_seconds(radio)

    def describe(self, recording: Recording) -> Windows:
        return find_recipe(self.features).describe(recording)

    def network(self, shape: tuple[int, ...], model: Vector | None = None) -> nn.Sequential:
        standardise = nn.Flatten(), nn.BatchNorm1d(math.prod(shape), affine=False, momentum=None)
        with global_generators(seeded(self.seed, "first weights")), torch.no_grad():
            try:
                network = nn.Sequential(*standardise, nn.Unflatten(1, shape), self._made(shape), nn.Flatten())
                network.eval()(torch.zeros(2, *shape))  # lazy layers get their weights here
            except (RuntimeError, TypeError, ValueError, IndexError, AttributeError) as error:
                raise HushwaveError(
                    f"The network does not turn a batch of windows, each of shape {shape}, into one tensor of "
                    f"embeddings ({error}). Size its first layer to that, or make it lazy, such as nn.LazyLinear, "
                    "and return the embeddings alone."
                ) from error
        return network if model is None else load(network, flatten(network) + model)

    def trained(self, takes: Sequence[Take], secret: bytes, model: Vector | None = None) -> nn.Sequential:
        """A module that is frozen or has no weights stays as it is, and only its input is standardised."""
        network = self.network(takes[0].windows.shape[1:], model)
        if any(weights.requires_grad for weights in network.parameters()):
            return super().trained(takes, secret, model)
        if len(samples := np.concatenate([take.windows for take in takes])) > 1:
            network[:2].train()(torch.tensor(samples))
        return network

    def _made(self, shape: tuple[int, ...]) -> nn.Module:
        if isinstance(self.encoder, nn.Module):
            return copy.deepcopy(self.encoder)
        try:
            inspect.signature(self.encoder).bind()
        except TypeError:
            return self.encoder(*shape)
        return self.encoder()
