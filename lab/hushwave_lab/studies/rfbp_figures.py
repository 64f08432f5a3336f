"""What the RFBP-Net paper reports for each kind of radio: identity, then activity."""

from dataclasses import dataclass

Both = tuple[float, float]


@dataclass(frozen=True)
class Reported:
    source: dict[str, Both]
    features: dict[str, Both]
    chosen_alpha: float
    chosen_feature_size: int
    chosen: Both
    sweeps: dict[tuple[str, object], str]
    """By setting and value: what the text says of a plot."""


RFID = Reported(
    source={
        "nearest neighbours": (0.9950, 0.9563),
        "naive Bayes": (0.6389, 0.2738),
        "support vector machine": (0.9335, 0.9464),
        "decision tree": (0.6260, 0.4812),
        "neural network": (1.0, 0.8978),
        "convolutional network": (0.9995, 0.9474),
    },
    features={
        "nearest neighbours": (0.9187, 0.1786),
        "naive Bayes": (0.9008, 0.1329),
        "support vector machine": (0.6319, 0.2312),
        "decision tree": (0.2738, 0.1716),
        "neural network": (0.9563, 0.2390),
    },
    chosen_alpha=0.7,
    chosen_feature_size=64,
    chosen=(0.95, 0.25),
    sweeps={
        ("pairs", 600): "flat from here on",
        ("pairs", 1000): "0.98, about 0.25",
        ("alpha", 0.5): "0.9563, 0.2390",
        ("feature_size", 64): "0.9563, 0.2262",
        ("feature_size", 128): "0.9613, 0.2401",
    },
)

WIFI = Reported(
    source={
        "nearest neighbours": (0.9963, 0.7386),
        "naive Bayes": (0.9839, 0.7392),
        "support vector machine": (0.9956, 0.8380),
        "decision tree": (0.9783, 0.7554),
        "neural network": (0.9979, 0.9369),
        "convolutional network": (0.9970, 0.9915),
    },
    features={
        "nearest neighbours": (0.9970, 0.1685),
        "naive Bayes": (0.9849, 0.1854),
        "support vector machine": (0.9973, 0.1851),
        "decision tree": (0.9967, 0.1714),
        "neural network": (0.9951, 0.1915),
    },
    chosen_alpha=0.8,
    chosen_feature_size=128,
    chosen=(0.99, 0.18),
    sweeps={
        ("pairs", 500): "flat from here on",
        ("pairs", 1000): "0.9951, 0.1915",
        ("alpha", 0.0): "over 0.99, for some people over 0.40",
        ("alpha", 0.5): "0.9951, 0.1915",
        ("alpha", 1.0): "about 0.90, under 0.20",
        ("feature_size", 64): "0.9951, 0.1915",
        ("feature_size", 128): "best identity, about 0.18",
        ("feature_size", 512): "both destroyed",
        ("activation", None): "0.9951, 0.1915",
        **{("activation", name): "identity under 0.10" for name in ("Sigmoid", "Tanh")},
        **{("activation", name): "identity under 0.90" for name in ("ReLU", "Softplus", "LeakyReLU", "ELU")},
        ("activation", "PReLU"): "identity at least 0.90",
    },
)
