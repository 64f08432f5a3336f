"""Fuzzes one parser with atheris: `python -m tests.fuzz.run intel -max_total_time=120`. Other words go to libFuzzer."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

with atheris.instrument_imports(include=["hushwave_client", "hushwave_common"]):
    from tests.fuzz.promise import SEEDS, keeps_its_promise

if len(sys.argv) < 2 or sys.argv[1] not in SEEDS:
    sys.exit(f"Name one of: {', '.join(SEEDS)}.")

with TemporaryDirectory() as name:
    (corpus := Path(name, "corpus")).mkdir()
    (corpus / "seed").write_bytes(SEEDS[sys.argv[1]])
    limits = ["-timeout=60", "-rss_limit_mb=1000", f"-max_len={max(8192, len(SEEDS[sys.argv[1]]))}"]
    atheris.Setup(
        [sys.argv[0], str(corpus), *limits, *sys.argv[2:]], lambda data: keeps_its_promise(data, Path(name, "input"))
    )
    atheris.Fuzz()
