"""Finding a recipe by name."""

import pytest

from hushwave_client.recognition.catalog import find_recipe
from hushwave_common.errors import HushwaveError


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("random:Mine", "Python has a module 'random' of its own"),
        ("nowhere:Mine", "on the Python path"),
        ("wipn", "Choose hushwave, wipin, rfbp"),
        ("fractions:Fraction", "is not a recipe"),
    ],
)
def test_a_name_that_gives_no_recipe_is_refused_with_the_remedy(name, remedy):
    with pytest.raises(HushwaveError, match=remedy):
        find_recipe(name)
