"""Fuzzes a board's parser: `python -m tests.live.fuzz ruview -max_total_time=600`. Other words go to libFuzzer."""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

with atheris.instrument_imports(include=["hushwave_client"]):
    from tests.live.promise import SEEDS, keeps_its_promise

if len(sys.argv) < 2 or sys.argv[1] not in SEEDS:
    sys.exit(f"Name one of: {', '.join(SEEDS)}.")

with TemporaryDirectory() as corpus:
    Path(corpus, "seed").write_bytes(SEEDS[sys.argv[1]])
    words = [sys.argv[0], corpus, "-timeout=10", "-rss_limit_mb=1000", "-max_len=8192", *sys.argv[2:]]
    atheris.Setup(words, partial(keeps_its_promise, sys.argv[1]))
    atheris.Fuzz()
