"""The Siamese network: its feature extractor, its identity branch, its two losses and its training."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from hushwave_client.recognition.recipe import Windows
from hushwave_client.recognition.rfbp.pairs import DIFFERENT_PEOPLE, Pairs
from hushwave_common.chance import Chance, derive
from hushwave_common.plan import Vector

Network = TypeVar("Network", bound=nn.Module)

CHANNELS = (8, 16, 16)
HIDDEN = 128
MARGIN = 3.0
BATCHES = 10
LEARNING_RATE = 1e-3


def extractor(shape: tuple[int, ...], feature_size: int, activation: str | None = None) -> nn.Sequential:
    """Every home starts from the same weights. `activation` names a class of torch.nn to follow the last layer."""
    planes, height, width = shape
    layers: list[nn.Module] = [nn.BatchNorm2d(planes, affine=False, momentum=None)]
    for channels in CHANNELS:
        layers += [nn.Conv2d(planes, channels, 3, stride=2, padding=1), nn.BatchNorm2d(channels), nn.ReLU()]
        planes, height, width = channels, (height + 1) // 2, (width + 1) // 2
    layers += [nn.Flatten(), nn.Linear(planes * height * width, HIDDEN), nn.Sigmoid(), nn.Linear(HIDDEN, feature_size)]
    return _initialised(nn.Sequential(*layers, *([getattr(nn, activation)()] if activation else [])))


def identity_branch(feature_size: int, people: int) -> nn.Sequential:
    layers = nn.Linear(feature_size, HIDDEN), nn.Sigmoid(), nn.Linear(HIDDEN, people), nn.Sigmoid()
    return _initialised(nn.Sequential(*layers))


def _initialised(network: Network) -> Network:
    """Torch's usual ranges, from a generator that gives the same numbers on every machine and version."""
    chance = Chance(derive(b"rfbp", "first weights"))
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            bound = layer.weight[0].numel() ** -0.5
            for weights in layer.parameters():
                weights.data.copy_(torch.from_numpy(bound * (2 * chance.uniform(weights.numel()) - 1)).view_as(weights))
    return network


def contrastive_loss(first: Tensor, second: Tensor, different: Tensor) -> Tensor:
    """Equation 5."""
    distance = nn.functional.pairwise_distance(first, second)
    return torch.where(different, (MARGIN - distance).clamp(min=0), distance).square().mean()


def train(network: nn.Sequential, samples: Windows, pairs: Pairs, *, alpha: float, epochs: int) -> None:
    """Equation 8, in place. A sample that stands in several pairs of a batch goes through the network once."""
    if not len(pairs.members):
        return
    feature_size = extract(network, samples[:1]).shape[1]
    branch = identity_branch(feature_size, max(int(pairs.identity.max()), 0) + 1)
    optimiser = torch.optim.Adam([*network.parameters(), *branch.parameters()], LEARNING_RATE, fused=True)
    batches = []
    for batch in np.array_split(np.arange(len(pairs.members)), min(BATCHES, len(pairs.members))):
        used, places = np.unique(pairs.members[batch], return_inverse=True)
        inputs = samples[used if len(used) > 1 else [used[0]] * 2]  # batch normalisation needs two
        batches.append((torch.tensor(inputs), torch.tensor(places.reshape(-1, 2)), torch.tensor(pairs.identity[batch])))

    network.train()
    for _ in range(epochs):
        for pictures, members, identity in batches:
            features, different = network(pictures)[members], identity == DIFFERENT_PEOPLE
            loss = alpha * contrastive_loss(features[:, 0], features[:, 1], different)
            if not different.all():
                guesses, truth = branch(features[~different].flatten(0, 1)), identity[~different].repeat_interleave(2)
                loss = loss + (1 - alpha) * nn.functional.cross_entropy(guesses, truth)
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimiser.step()


def extract(network: nn.Sequential, samples: Windows) -> Windows:
    network.eval()
    with torch.inference_mode():
        return torch.cat([network(part) for part in torch.split(torch.tensor(samples), 256)]).numpy()


def flatten(network: nn.Sequential) -> Vector:
    return torch.cat([pack(part).flatten() for part, pack, _ in _parts(network)]).numpy()


def load(network: nn.Sequential, flat: Vector) -> nn.Sequential:
    parts = list(_parts(network))
    pieces = torch.split(torch.tensor(flat), [part.numel() for part, _, _ in parts])
    for (part, _, unpack), values in zip(parts, pieces, strict=True):
        part.copy_(unpack(values).view_as(part))
    return network


def _parts(network: nn.Sequential) -> Iterator[tuple[Tensor, Callable[[Tensor], Tensor], Callable[[Tensor], Tensor]]]:
    """Each tensor with its way into the flat model and back.

    Batch statistics go in on a logarithmic scale, so that any radio's units fit the wire and variances stay positive.
    """
    for name, part in network.state_dict().items():
        if name.endswith("running_var"):
            yield part, lambda variance: variance.clamp(min=1e-12).log(), torch.exp
        elif name.endswith("running_mean"):
            yield part, torch.asinh, torch.sinh
        elif part.is_floating_point():
            yield part, torch.clone, torch.clone
