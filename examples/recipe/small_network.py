"""A bare network of your own. From this folder: hushwave evaluate SET --recipe small_network:SmallNetwork"""

from torch import nn


class SmallNetwork(nn.Sequential):
    """From a batch of windows, each with `features` numbers, to a batch of embeddings."""

    def __init__(self, features):
        super().__init__(nn.Linear(features, 64), nn.ReLU(), nn.Dropout(0.1), nn.Linear(64, 32))
