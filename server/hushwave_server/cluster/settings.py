"""What an operator chooses. `hushwave coordinator --help` explains each."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    invite_file: Path
    registrar: str | None
    redis_url: str = field(repr=False)
    redis_password: str | None = field(repr=False)
    listen: str
    status: str | None
    name: str
    share: float
    quorum: float
    round_deadline: float
    settle: float
    rest: float
    cohort_size: int
    round_homes: int
    calls_per_second: float
    refresh: float
    drain_delay: float
    oldest_version: str
