"""What ten times the usual size costs: each user's commands, and the household's page."""

from collections.abc import Iterator

from threadpoolctl import threadpool_limits

from hushwave_lab.bench.figure import Figure
from hushwave_lab.bench.growth import commands, page, research, servers, teaching


def measure(quick: bool) -> Iterator[Figure]:
    with threadpool_limits(1):  # an idle thread of BLAS would spin, and swell the processor time of short jobs
        for part in (commands, teaching, page, servers, research):
            yield from part.measure(quick)
