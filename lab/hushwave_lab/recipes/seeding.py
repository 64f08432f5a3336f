"""All of the lab's randomness comes from one seed, so that a run can be repeated. In a home none does."""

import random
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from importlib.util import find_spec

import numpy as np

from hushwave_client.recognition.recipe import Recipe
from hushwave_common.chance import derive


def seeded(seed: int, *purpose: str | bytes) -> bytes:
    """A key for one purpose."""
    return derive(str(seed).encode(), *purpose)


@contextmanager
def global_generators(key: bytes) -> Iterator[None]:
    """Seeds Python's, NumPy's and torch's own generators, and afterwards gives the caller's back as they were."""
    number = int.from_bytes(key[:4])
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())
        random.seed(number)
        np.random.seed(number)
        if find_spec("torch"):
            import torch

            restore.enter_context(torch.random.fork_rng(devices=range(torch.cuda.device_count())))
            torch.manual_seed(number)
        yield


def repeatable(recipe: Recipe, key: bytes) -> AbstractContextManager[None]:
    """A home's own recipes draw on the enrollment's secret alone, which spares them the import of torch."""
    return nullcontext() if type(recipe).__module__.startswith("hushwave_client.") else global_generators(key)
