"""Where 802.11 puts its pilots, and how it numbers its channels."""

from functools import cache

# By the number of tones in use: the lowest and highest tone above the centre, then the pilots. Below it they mirror.
PLANS = {
    52: (1, 26, (7, 21)),
    56: (1, 28, (7, 21)),
    114: (2, 58, (11, 25, 53)),
    242: (2, 122, (11, 39, 75, 103)),
}
EFFICIENT_PLANS = {
    242: (2, 122, (22, 48, 90, 116)),
    484: (3, 244, (10, 36, 78, 104, 144, 170, 212, 238)),
    996: (3, 500, (24, 92, 158, 226, 266, 334, 400, 468)),
}
"""Those of 802.11ax."""


def data_tones(count: int) -> list[int]:
    """The numbers of the tones that are not pilots, rising, for 802.11a, n and ac."""
    lowest, highest, pilots = PLANS[count]
    return [tone for tone in range(-highest, highest + 1) if abs(tone) >= lowest and abs(tone) not in pilots]


@cache
def without_pilots(count: int, efficient: bool) -> tuple[int, ...]:
    """Places among `count` tones that come in order of frequency and without nulls. All, for a plan unknown here."""
    plans = EFFICIENT_PLANS if efficient else PLANS
    if count in plans:
        lowest, highest, pilots = plans[count]
        tones = [*range(highest, lowest - 1, -1), *range(lowest, highest + 1)]
        return tuple(place for place, tone in enumerate(tones) if tone not in pilots)
    half = max(plans)
    # 160 MHz is two halves of 80 MHz. Newer Intel firmware pads the first to a power of two.
    if count in (2 * half, half + 2 ** half.bit_length()):
        places = without_pilots(half, efficient)
        return (*places, *(count - half + place for place in places))
    return tuple(range(count))


def channel_number(megahertz: int) -> int:
    """0 for a frequency outside the Wi-Fi bands."""
    if megahertz == 2484:
        return 14
    bands = ((2412, 2472, 2407), (5005, 5925, 5000), (5955, 7115, 5950))
    return next(((megahertz - base) // 5 for low, high, base in bands if low <= megahertz <= high), 0)
