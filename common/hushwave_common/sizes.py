"""How large a model and a message may be. A provider needs these too, and has no NumPy."""

MAX_WEIGHTS = 2_000_000
MAX_MESSAGE_BYTES = 4 * MAX_WEIGHTS + 2**16
