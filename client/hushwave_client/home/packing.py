"""A record's bytes: one line of JSON, then any arrays as an .npz."""

import io
import json
from typing import Any

import numpy as np

from hushwave_client.recognition.recipe import Arrays


def pack(facts: dict[str, Any], arrays: Arrays | None = None) -> bytes:
    content = io.BytesIO()
    content.write(json.dumps(facts).encode() + b"\n")
    if arrays:
        archive = io.BytesIO()
        np.savez(archive, allow_pickle=False, **arrays)
        content.write(archive.getbuffer())
    return content.getvalue()


def facts_in(record: bytes) -> dict[str, Any]:
    return dict(json.loads(record[: record.index(b"\n")]))


def arrays_in(record: bytes) -> Arrays:
    archive = record.partition(b"\n")[2]
    return dict(np.load(io.BytesIO(archive))) if archive else {}
