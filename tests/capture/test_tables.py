"""However a script saves the same packets, they are read the same, or the message names the option that settles it."""

import json
from datetime import datetime, timedelta

import numpy as np
import pytest

from hushwave_client.capture.feed import Feed
from hushwave_client.capture.files import ArrayOptions
from hushwave_common.errors import HushwaveError
from hushwave_lab.simulator import captures
from tests.capture.samples import assert_same_but_for_gain, npz, read, smooth_channel

COUNT, LIVE = 40, np.r_[6:32, 33:59]
CSI = smooth_channel(COUNT) * np.isin(np.arange(64), LIVE) + 0
MAC = "02:ab:00:00:00:01"
TOOL = f"CSI_DATA,AP,{MAC},-50,11,1,0,0,1,1,0,0,0,1,-95,0,11,2,{{us}},0,44,0,0,5.0"


def joined(values, between=",", form="{:g}"):
    return between.join(map(form.format, values))


def names(*stems, count=64):
    return ",".join(stem.format(tone) for tone in range(count) for stem in stems)


def table(header, row):
    lines = [header] if header else []
    for place, packet in enumerate(CSI):
        pairs = np.stack([packet.imag, packet.real], -1).ravel().astype(int)
        moment, amplitude = datetime(2026, 3, 4, 10, 15) + timedelta(milliseconds=20 * place), np.abs(packet)
        fields = {
            "n": place,
            "s": 1772619300 + place / 50,
            "ms": 5000 + 20 * place,
            "us": 5_000_000 + 20_000 * place,
            "date": moment.isoformat(" ", "milliseconds"),
            "clock": moment.time().isoformat("milliseconds"),
            "compact": moment.strftime("%Y%m%d%H%M%S.%f"),
            "minutes": f"3/4/2026 10:{15 + place // 30}",
            "dashes": moment.strftime("%Y-%m-%d_%H-%M-%S-%f")[:-3],
            "rssi": -50 - place % 3,
            "pairs": joined(pairs),
            "spaced": joined(pairs, " "),
            "semicolons": joined(pairs, ";"),
            "tabs": joined(pairs, "\t", "{:.18e}"),
            "unsigned": joined(pairs % 256),
            "hex": pairs.astype(np.int8).tobytes().hex(),
            "numpy": str(pairs.astype(float)),
            "matrix": str(pairs.reshape(-1, 2)),
            "by_name": joined(pairs[np.argsort(list(map(str, range(128))))]),
            "scalars": joined(pairs, ", ", "np.int8({})"),
            "nested": json.dumps(pairs.reshape(-1, 2).tolist()),
            "complex": joined(packet, ",", "({:g})"),
            "matlab": joined(packet).replace("j", "i"),
            "real": joined(packet.real),
            "imag": joined(packet.imag),
            "swapped": joined(pairs.reshape(-1, 2)[:, ::-1].ravel()),
            "amp": joined(amplitude),
            "commas": joined(amplitude, ";").replace(".", ","),
            "db": joined(20 * np.log10(amplitude + 1e-9) - 30),
            "phase": joined(np.angle(packet)),
            "polar": joined(np.stack([amplitude, np.angle(packet)], -1).ravel()),
        }
        lines.append(row.format(**fields))
    return "\n".join([*lines, ""]).encode()


PAIRS = [
    ("timestamp,rssi,csi", '{s},{rssi},"[{pairs}]"'),
    ("timestamp,rssi,csi", "{date},{rssi},[{pairs}]"),
    ("timestamp,rssi,csi", "{dashes},{rssi},{spaced}"),
    ("timestamp,rssi,csi", "{ms},{rssi},{semicolons}"),
    ("timestamp,rssi,csi_data", "{us},{rssi},{pairs}"),
    ("Time (ms);CSI;Label", "{ms};{pairs};walk"),
    ("time,tag,rssi,data", '{s},walk,{rssi},"{scalars}"'),
    ("time,csi", '{s},"{nested}"'),
    ("time,csi", '{s},"{numpy}"'),
    ("Zeit,csi", '{date},"{matrix}"'),
    ("time,csi_hex", "{s},{hex}"),
    ("time,csi", '{s},"{unsigned}"'),
    ("time,csi", '{s},"[{complex}]"'),
    ("time,amplitude,phase,raw", '{s},"[{amp}]","[{phase}]","[{pairs}]"'),
    ("time,imag,real", '{s},"[{imag}]","[{real}]"'),
    (f"time,{names('I{}', 'Q{}')},label", "{s},{swapped},1"),
    (f"time,{names('sc{}_real')},{names('sc{}_imag')}", "{s},{real},{imag}"),
    (f"# My capture\n\nt,{names('csi_{}', count=128)}", "{ms},{pairs},"),
    (names("{}", count=130), "{ms},{rssi},{pairs}"),
    ("", "{s},{matlab}"),
    ("", "{s}\t{tabs}"),
    ("", "{s} {spaced}"),
    ("", "{n},{pairs},{s}"),
    ("boot: ESP-IDF v4.3", "CSI,{ms},{rssi},6,128,{pairs}"),
    ("", f"CSI,{{n}},{{us}},{MAC},{{rssi}},128,0,1,{{pairs}}"),
    ("", "\x1b[0;32mCSI:{ms},{rssi},[{spaced}]\x1b[0m"),
    ("line", '"CSI,{ms},{rssi},""[{pairs}]"""'),
    ("", f"CSI_DATA,0,1,00:00:00:00:00:00,{MAC},{{rssi}},11,-97,136,0,{{us}},14,0,128,0,[{{pairs}}]"),
    ("", TOOL + ",128,{numpy}"),
    (f"time,{','.join(sorted(names('v{}', count=128).split(',')))}", "{s},{by_name}"),
    ("data,local_timestamp,label", '"({pairs})","{us:,}",walk'),
    ("rssi,data,local_timestamp", '{rssi},"({spaced})","{us:,}"'),
    (f"time,{names('v{}', count=256)},label", "{s},{pairs}" + ",nan" * 128 + ",walk"),
    ("", '{{"t": {s}, "rssi": {rssi}, "csi": [{pairs}]}}'),
    ("", '{{"t": {s}, "data": {{"rssi": {rssi}, "csi": [{pairs}]}}}}'),
    ("", "{clock} -> {pairs}"),
    ("", "{clock} > CSI: {spaced}"),
    ("# time csi", "{s} {spaced}"),
    (f"# time {names('v{}', count=128).replace(',', ' ')}", "{s} {spaced}"),
]
AMPLITUDES = [
    (f",{names('{}')},timestamp", "{n},{amp},{s}"),
    (f"time;{names('amp{}').replace(',', ';')}", "{ms};{commas}"),
    (f"time,{names('amp_{}', 'phase_{}')}", "{s},{polar}"),
    ("time,phases,amplitudes", '{s},"[{phase}]","[{amp}]"'),
    ("time,amplitude_db", '{s},"[{db}]"'),
    ("", "{s},{amp},{phase}"),
    ("", "{s},{polar}"),
    ("", "CSI,{ms},{rssi},6,64,{amp}"),
    ("", TOOL + ",128,[{amp}]"),
]


@pytest.mark.parametrize(("header", "row"), PAIRS + AMPLITUDES, ids=range(len(PAIRS + AMPLITUDES)))
def test_each_spelling_gives_the_same_signal_and_times(tmp_path, header, row):
    recording, stats = read(tmp_path, table(header, row))
    assert (stats.format, stats.records, stats.skipped) == ("esp32", COUNT, 0)
    assert_same_but_for_gain(recording.csi, (CSI if (header, row) in PAIRS else np.abs(CSI))[:, None, LIVE])
    np.testing.assert_allclose(recording.time, np.arange(COUNT) / 50, atol=2e-6)


@pytest.mark.parametrize(
    ("header", "row", "advice", "options"),
    [
        ("", "{pairs}", "--rate", {"rate": 50}),
        ("", "{n},{pairs}", "--rate", {"rate": 50}),
        ("time,csi", '7,"{pairs}"', "--rate", {"rate": 50}),
        ("time,csi", '{minutes},"{pairs}"', "without seconds.*--rate", {"rate": 50}),
        ("time,csi", '{compact},"{pairs}"', "'20260304101500.000000', which is no time.*--rate", {"rate": 50}),
        ("when,csi", '{ms},"{pairs}"', "--time", {"time": "when"}),
        ("time,csi", '{n},"{pairs}"', "--time s for 1 packets a second, or --time ms", {"time": "ms"}),
        ("", TOOL.replace("us", "ms") + ",128,[{spaced}]", "50,000 packets .* --time ms", {"time": "ms"}),
        ("", TOOL.replace("us", "ms") + ",128,[{spaced}]", "--rate", {"rate": 50}),
        ("time,csi", '{s},"{db}"', "--values with .*decibels", {"values": "decibels"}),
        ("", "{s},{real},{imag}", "--values with .*halves", {"values": "halves"}),
        ("time,one,two", '{s},"{pairs}","{swapped}"', "--variable from: one, two", {"variable": "one"}),
        ("", "{s},0,3,{rssi}e-1,{pairs}", "--variable 5-132", {"variable": "5-132"}),
    ],
    ids=range(13),
)
def test_an_ambiguous_table_names_the_option_that_settles_it(tmp_path, header, row, advice, options):
    content = table(header, row)
    with pytest.raises(HushwaveError, match=advice):
        read(tmp_path, content)
    recording, _ = read(tmp_path, content, ArrayOptions(**options))
    assert_same_but_for_gain(np.abs(recording.csi), np.abs(CSI[:, None, LIVE]))


@pytest.mark.parametrize(
    ("header", "row", "cause"),
    [
        ("time,csi", '{s},"[{phase}]"', "look like phases"),
        ("time,csi", '{s},"[' + "1 " * 12 + '... 2]"', "save them in full"),
        ("time,csi", '{s},"[' + "1 " * 9000 + ']"', "to 8192 plain numbers"),
        (f"time,{names('v{}')}", "{s}" + ",3,(4)" * 32, "Too few rows"),
        ("time,subcarrier,amplitude", "{s},{n},3.5", "a row for each packet"),
    ],
    ids=range(5),
)
def test_what_cannot_be_read_is_refused_with_the_cause(tmp_path, header, row, cause):
    with pytest.raises(HushwaveError, match=cause):
        read(tmp_path, table(header, row))


@pytest.mark.parametrize(("header", "row"), [PAIRS[0], PAIRS[15], PAIRS[22], PAIRS[23]], ids=range(4))
@pytest.mark.parametrize("victim", [1, 2, 20])
@pytest.mark.parametrize(
    "damage", [lambda line: line[:200], lambda line: line[:99] + b"W" + line[99:], lambda line: 2 * line]
)
def test_a_damaged_row_is_counted_and_costs_no_other(tmp_path, header, row, victim, damage):
    lines = table(header, row).splitlines()
    lines[victim] = damage(lines[victim])
    _, stats = read(tmp_path, b"\n".join(lines))
    assert (stats.records, stats.skipped) == (COUNT - 1, 1)


@pytest.mark.parametrize("nested", [False, True])
def test_antennas_are_told_by_the_names_of_columns_or_by_inner_lists(tmp_path, nested):
    amplitudes = np.abs(smooth_channel(COUNT, 90)).reshape(COUNT, 3, 30).astype(np.float32)
    header = "csi" if nested else names("sub{}_ant1", "sub{}_ant2", "sub{}_ant3", count=30)
    rows = (packet.tolist() if nested else joined(packet.T.ravel().tolist(), form="{}") for packet in amplitudes)
    recording, stats = read(tmp_path, "\n".join([header, *map(str, rows)]).encode(), ArrayOptions(rate=50))
    assert stats.format == "table"
    np.testing.assert_array_equal(recording.csi, amplitudes)


def test_an_esp32_is_known_despite_a_junk_first_word_and_a_live_centre(tmp_path):
    csi = CSI.copy()
    csi[:, 0], csi[:, 32] = 96 + 38j, 4 + 4j
    rows = (f"{20 * n},-50,{joined(captures.esp32_values(packet))}\n" for n, packet in enumerate(csi))
    assert_same_but_for_gain(read(tmp_path, "".join(rows).encode())[0].csi, CSI[:, None, LIVE])


@pytest.mark.parametrize("options", [{}, {"time": "time"}])
@pytest.mark.parametrize("order", [np.arange(COUNT)[::-1], np.random.default_rng(0).permutation(COUNT)])
def test_rows_out_of_order_are_refused(tmp_path, order, options):
    header, *rows = table("time,csi", '{s},"{pairs}"').splitlines()
    with pytest.raises(HushwaveError, match="Sort them by time"):
        read(tmp_path, b"\n".join([header, *(rows[place] for place in order)]), ArrayOptions(**options))


@pytest.mark.parametrize("stamp", ["10:15:0{}", "177261930{}"])
def test_a_clock_of_whole_seconds_that_stands_in_the_first_rows(tmp_path, stamp):
    rows = (f"{stamp.format(n // 100)},{joined(np.abs(packet))}\n" for n, packet in enumerate(smooth_channel(300, 30)))
    recording, _ = read(tmp_path, f"time,{names('amp{}', count=30)}\n{''.join(rows)}".encode())
    np.testing.assert_allclose(recording.time, np.arange(300) / 100, atol=1e-6)


def test_addresses_under_any_name_tell_transmitters_apart(tmp_path):
    rows = f'{{s}},{MAC},"{{pairs}}"\n{{s}}1,02:ab:00:00:00:02,"{{swapped}}"'
    assert read(tmp_path, table("time,peer,csi", rows))[1].dropped == {"other transmitter": COUNT}


@pytest.mark.parametrize("options", [{}, {"values": "pairs"}])
def test_unsigned_bytes_get_their_signs_back_in_a_table_and_in_an_array(tmp_path, options):
    unsigned = np.stack([CSI.imag, CSI.real], -1).reshape(COUNT, -1).astype(np.int8).view(np.uint8)
    for content in table("time,csi", '{s},"{unsigned}"'), npz(csi=unsigned, time=np.arange(COUNT) / 50):
        assert_same_but_for_gain(read(tmp_path, content, ArrayOptions(**options))[0].csi, CSI[:, None, LIVE])


def test_an_endless_row_costs_no_other(tmp_path):
    rows = table(*PAIRS[0])
    _, stats = read(tmp_path, rows + b"1,2," * 10**6 + b"\n" + rows)
    assert (stats.records, stats.skipped) == (2 * COUNT, 1)


def test_packets_of_other_lengths_transmitters_and_receivers_are_told_apart(tmp_path):
    content = table("time,node,mac,csi", f'{{s}},1,{MAC},"{{pairs}}"\n{{s}}1,1,{MAC},"{{pairs}},{{pairs}}"')
    content += table("", f'{{s}},2,{MAC},"{{pairs}}"\n{{s}},1,02:ab:00:00:00:02,"{{pairs}}"')
    recording, stats = read(tmp_path, content)
    assert (stats.skipped, stats.dropped) == (0, {"other layout": COUNT, "other transmitter": COUNT})
    assert (len(recording.time), recording.radio.transmitter) == (2 * COUNT, MAC)


@pytest.mark.parametrize(("length", "fields"), [(128, 1), (256, 1), (256, 2), (384, 3)])
def test_the_tools_amplitudes_are_not_paired_up_nor_its_phases_read(tmp_path, length, fields):
    def printed(values):
        rows = (
            f"{TOOL.format(us=20_000 * n)},{length},[{joined(list(row) * fields, ' ')} ]\n"
            for n, row in enumerate(values)
        )
        return "".join(rows).encode()

    amplitudes = np.abs(CSI).astype(int)
    assert_same_but_for_gain(read(tmp_path, printed(amplitudes))[0].csi, amplitudes[:, None, LIVE])
    with pytest.raises(HushwaveError, match="look like phases"):
        read(tmp_path, printed(np.angle(CSI).astype(int)))


@pytest.mark.parametrize("width", [80, 120])
def test_rows_that_a_console_broke_into_lines(tmp_path, width):
    rows = captures.esp32_rows(CSI, range(0, 20_000 * COUNT, 20_000))
    content = b"\r\n".join(row.strip()[start : start + width] for row in rows for start in range(0, len(row), width))
    np.testing.assert_array_equal(read(tmp_path, content)[0].csi, read(tmp_path, rows)[0].csi)


@pytest.mark.parametrize(("header", "row"), [PAIRS[8], PAIRS[15]], ids=range(2))
def test_a_table_that_arrives_in_pieces_loses_no_row(header, row):
    content, feed = table(header, row), Feed()
    for start in range(0, len(content), 333):
        feed.take(content[start : start + 333])
    feed.finish()
    assert (feed.records, feed.skipped) == (COUNT, 0)
