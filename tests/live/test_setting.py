import math
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwave_client.capture.live.setting import EXAMPLES, parse_source
from hushwave_common.errors import HushwaveError


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("/dev/ttyACM0", {"kind": "serial", "place": "/dev/ttyACM0", "baud": 921600}),
        (" Serial:///dev/ttyUSB0?Baud=115200 ", {"kind": "serial", "place": "/dev/ttyUSB0", "baud": 115200}),
        ("espectre://Hall.local", {"place": "hall.local", "port": 5001}),
        ("nexmon:10.10.10.10:5600/?transmitter=AA-BB-CC-00-11-22", {"port": 5600, "transmitter": "aa:bb:cc:00:11:22"}),
        ("espectre3://hall.local?origin=http://Pi.local/", {"port": 62587, "origin": "http://pi.local"}),
        ("ruview://10.0.0.5?node=0", {"port": 5005, "node": 0}),
        ("serial:/dev/ttyUSB0?radar", {"radar": True, "baud": 2_000_000}),
        ("llrp://reader", {"port": 5084}),
        ("log:/logs/Take #1 50%.txt", {"place": "/logs/Take #1 50%.txt"}),
        ("replay:a.csv?speed=max&loop", {"speed": math.inf, "loop": True}),
        ("replay:a.csv?speed=0.5&loop=false", {"speed": 0.5, "loop": False}),
    ],
)
def test_a_source_is_understood_as_people_type_it(text, facts):
    assert facts.items() <= vars(parse_source(text)).items()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a source"),
        ("udp://host", "not a source"),
        ("serial:", "no path"),
        ("serial:/dev/x?baud=fast", "baud must be"),
        ("serial:/dev/x?speed=2", "no option 'speed'"),
        ("espectre://:5001", "address or host name"),
        ("espectre://0.0.0.0", "radio that sends"),
        ("espectre3://host?origin=http://a%0d%0aHost:b", "origin must be"),
        ("ruview://host?node=256", "node must be"),
        ("llrp://host:99999", "out of range"),
        ("log:a\0b", "cannot be printed"),
        ("replay:a?speed=0", "speed must be"),
        ("replay:a?loop=maybe", "yes or no"),
        ("log:a?transmitter=router", "MAC address"),
    ],
)
def test_a_wrong_source_is_refused_with_the_cause(text, cause):
    with pytest.raises(HushwaveError, match=cause):
        parse_source(text)


@given(st.sampled_from(list(EXAMPLES.values())), st.integers(0, 40), st.text(max_size=8))
def test_a_mistyped_source_is_refused_or_reads_back_the_same(example, place, slip):
    with suppress(HushwaveError):
        source = parse_source(example[:place] + slip + example[place + 1 :])
        assert parse_source(str(source)) == source
