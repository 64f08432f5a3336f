"""A record's bytes: one line of JSON, then any arrays in MessagePack, each as its type, its shape and its bytes."""

import json
from typing import Any

import numpy as np
from msgspec import msgpack

from hushwave_client.recognition.recipe import Arrays, Take
from hushwave_common.errors import HushwaveError

_DECODER = msgpack.Decoder(dict[str, tuple[str, tuple[int, ...], memoryview]])


def pack(facts: dict[str, Any], arrays: Arrays | None = None) -> bytes:
    plain = {name: np.asarray(array) for name, array in (arrays or {}).items()}
    if any(array.dtype.hasobject for array in plain.values()):
        raise HushwaveError("The recipe gave an array of objects, so nothing was kept. It must give numbers or text.")
    laid_out = {name: (array.dtype.str, array.shape, array.tobytes()) for name, array in plain.items()}
    return json.dumps(facts).encode() + b"\n" + msgpack.encode(laid_out)


def facts_in(record: bytes) -> dict[str, Any]:
    return dict(json.loads(record[: record.index(b"\n")]))


def arrays_in(record: bytes) -> Arrays:
    laid_out = _DECODER.decode(memoryview(record)[record.index(b"\n") + 1 :])
    return {name: np.frombuffer(data, kind).reshape(shape).copy() for name, (kind, shape, data) in laid_out.items()}


def pack_take(fingerprint: str, take: Take) -> bytes:
    """With every field that a take has, so that one added later is kept too."""
    arrays = {name: value for name, value in vars(take).items() if isinstance(value, np.ndarray)}
    facts = {name: value for name, value in vars(take).items() if name not in arrays}
    return pack({"fingerprint": fingerprint, **facts}, arrays)


def read_take(record: bytes) -> tuple[str, Take]:
    fields: dict[str, Any] = {**facts_in(record), **arrays_in(record)}
    return fields.pop("fingerprint"), Take(**fields)
