"""Each benchmark runs to its end, which includes its own checks that both sides did the work. Speed is not judged."""

import re

import pytest

from hushwave_lab.commands.bench import USUAL
from tests.command import hushwave


@pytest.mark.slow
@pytest.mark.parametrize("name", [*USUAL, "training"])
def test_a_quick_benchmark_gives_figures_beside_their_goals(name):
    figures = re.findall(r"(\d+\.\d\d)  [≥≤] [\d.]+: (?:met|MISSED)", hushwave("bench", name, "--quick"))
    assert figures
    assert all(float(figure) > 0 for figure in figures)
