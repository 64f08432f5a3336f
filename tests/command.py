"""The `hushwave` command, called as a user calls it."""

import os
import subprocess
import sys
from pathlib import Path

HUSHWAVE = str(Path(sys.executable).with_name("hushwave"))


def hushwave(*words, env=None, **options):
    """Standard output of a call that must succeed."""
    done = call(words, env, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(*words, env=None, **options):
    """Standard error of a call that must fail in plain words."""
    done = call(words, env, **options)
    assert done.returncode != 0, done.stdout
    assert "Traceback" not in done.stderr, done.stderr
    return done.stderr


def call(words, env, **options):
    environment = {**os.environ, **{key: str(value) for key, value in (env or {}).items()}}
    return subprocess.run([HUSHWAVE, *map(str, words)], capture_output=True, text=True, env=environment, **options)
