"""Each format's variants give the values that were written."""

import base64
import struct

import numpy as np
import pytest

from hushwave_client.capture.formats import nexmon
from hushwave_common.errors import HushwaveError
from hushwave_lab.simulator import captures
from hushwave_lab.simulator.captures import channel_state
from tests.capture import samples
from tests.capture.samples import COUNT, assert_same, assert_same_but_for_gain, read, ticks

LEGACY_DATA = [tone for tone in range(-26, 27) if abs(tone) not in (0, 7, 21)]


@pytest.mark.parametrize(("wiring", "chains"), [(0b100100, [0, 1, 2]), (0b001001, [2, 0, 1]), (0b010010, [1, 0])])
def test_intel_chains_are_put_in_the_order_of_their_antennas(tmp_path, wiring, chains):
    csi = channel_state(COUNT, len(chains), 2, 30)
    recording, _ = read(tmp_path, captures.intel_records(csi, ticks(), wiring))
    assert_same_but_for_gain(recording.csi, csi[:, chains, 0])


def test_intel_frame_entries_are_neither_records_nor_damage(tmp_path):
    frame = b"\x00\x05\xc1abcd"
    _, stats = read(tmp_path, frame + frame.join(samples.LOGS["intel"][1]) + frame)
    assert (stats.records, stats.skipped) == (COUNT, 0)


@pytest.mark.parametrize(("order", "marker"), [("<", b""), (">", b""), ("<", b"\0"), (">", b"\xff")])
def test_atheros_in_each_byte_order_with_or_without_its_marker(tmp_path, order, marker):
    csi = channel_state(COUNT, 3, 2, 114) * 12
    empty = struct.pack(f"{order}H23xH", 27, 2) + b"ab"
    recording, stats = read(tmp_path, marker + empty.join(samples.atheros_records(csi, ticks(), order)) + empty)
    assert (stats.records, stats.skipped, recording.radio.channel) == (COUNT, 0, 6)
    assert_same_but_for_gain(recording.csi, csi[:, :, 0])


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("container", ["microseconds", "nanoseconds", "pcapng", "cooked"])
def test_nexmon_in_every_container_among_other_traffic(tmp_path, container, order):
    csi, clock = channel_state(COUNT, 64), ticks(start=1_700_000_000_000_000)
    frames = [bytes(6 * (container == "cooked")) + frame for frame in samples.nexmon_frames(csi)]
    frames, every_tick = [captures.ethernet_frame(b"\x11" * 300, port=53), *frames], [0, *clock]
    if container == "pcapng":
        content = samples.pcapng_records(frames, every_tick, order)
    else:
        content = captures.pcap_records(frames, every_tick, order, nano=container == "nanoseconds")
    recording, stats = read(tmp_path, content)
    assert (stats.format, stats.records, stats.skipped) == ("nexmon", COUNT, 0)
    assert_same_but_for_gain(recording.csi, csi[:, None, LEGACY_DATA])
    np.testing.assert_allclose(recording.time, (np.array(clock) - clock[0]) / 1e6)


def test_nexmon_cores_become_antennas_and_a_frame_that_lost_one_is_dropped(tmp_path):
    csi = channel_state(COUNT, 2, 2, 64)
    payloads = [
        captures.nexmon_payload(frame[core, stream], core | stream << 3)
        for frame in csi
        for core in (0, 1)
        for stream in (0, 1)
    ]
    del payloads[6]
    recording, stats = read(
        tmp_path, captures.pcap_records(map(captures.ethernet_frame, payloads), ticks(len(payloads)))
    )
    assert stats.dropped == {"other layout": 2 * COUNT, "incomplete frame": 1}
    assert_same_but_for_gain(recording.csi, np.delete(csi, 1, axis=0)[:, :, 0, LEGACY_DATA])


def test_nexmon_frames_that_fill_part_of_the_channel_are_another_layout(tmp_path):
    csi = channel_state(COUNT, 256)
    csi[:3, 64:] = 1
    _, stats = read(tmp_path, captures.pcap_records(samples.nexmon_frames(csi), ticks()))
    assert stats.dropped == {"other layout": 3}


@pytest.mark.parametrize(("first", "last", "kept"), [(-128, -64, 48), (0, 64, 48), (0, 128, 108), (-128, 0, 108)])
def test_a_narrow_nexmon_frame_keeps_only_the_tones_that_it_filled(tmp_path, first, last, kept):
    csi = np.ones((COUNT, 256), complex)
    csi[:, np.arange(first, last)] = 1000
    recording, _ = read(tmp_path, captures.pcap_records(samples.nexmon_frames(csi), ticks()))
    assert recording.radio.tones == kept
    assert np.ptp(np.abs(recording.csi)) == 0


def test_intel_sizes_in_the_hosts_byte_order(tmp_path):
    entries = [*samples.LOGS["intel"][1], b"\x00\x05\xc1abcd"]
    recording, stats = read(tmp_path, [entry[1::-1] + entry[2:] for entry in entries])
    assert stats.skipped == 0
    assert_same(recording, read(tmp_path, entries)[0])


def test_an_unknown_nexmon_chip_is_refused_by_name(tmp_path):
    frame = captures.ethernet_frame(captures.nexmon_payload(channel_state(64), chip=0x4375))
    with pytest.raises(HushwaveError, match="chip 0x4375"):
        read(tmp_path, captures.pcap_records([frame], [0]))


def test_bare_nexmon_payloads_parse_and_foreign_ones_are_counted():
    good = captures.nexmon_payload(channel_state(64))
    parsed = nexmon.parse_payloads([good, b"", good[:-1], b"x" * 300, good], [1, 2, 3, 4, 5])
    assert (parsed.raw.clock.tolist(), parsed.skipped) == ([1, 5], 3)


@pytest.mark.parametrize(
    ("tones", "mode", "kept"), [(52, 1, 48), (114, 2, 108), (484, 3, 468), (484, 4, 468), (2020, 4, 1960)]
)
def test_feitcsi_keeps_the_data_tones(tmp_path, tones, mode, kept):
    recording, _ = read(tmp_path, samples.feitcsi_records(channel_state(2, 2, 2, tones), ticks(2), mode))
    assert recording.csi.shape == (2, 2, kept)


@pytest.mark.parametrize("version", [1, 2, 3, 4, 6])
@pytest.mark.parametrize(("device", "tones"), [(0x9300, 56), (0x5300, 30), (0x2000, 56)])
def test_picoscenes_versions_and_cards(tmp_path, version, device, tones):
    csi = channel_state(COUNT, 2, 2, tones)
    recording, stats = read(tmp_path, samples.picoscenes_records(csi, ticks(), device, version))
    assert (stats.layout.sender, recording.radio.channel) == ("02:ab:00:00:00:01", 6)
    assert_same_but_for_gain(
        recording.csi, np.delete(csi[:, :, 0], [7, 21, 34, 48] if device == 0x2000 else [], axis=2)
    )


def test_a_picoscenes_radio_that_cannot_be_read_is_named(tmp_path):
    with pytest.raises(HushwaveError, match="device 0x1234"):
        read(tmp_path, samples.picoscenes_records(channel_state(2, 1, 1, 56), ticks(2), device=0x1234))


CLASSIC = "02:ab:00:00:00:01,-50,11,0,0,0,0,0,0,0,0,0,-95,0,6,1,{tick},0,38,0"
ESP32_ROWS = {
    "esp-csi": f'CSI_DATA,7,{CLASSIC},{{length}},0,"[{{values}}]"',
    "radar": f'CSI_DATA,7,2025-08-26 09:30:16.322,0,unknown,{CLASSIC},20,3,{{length}},0,"[{{values}}]"',
    "older radar": f'CSI_DATA,7,2025-08-26 09:30:16.322,0,unknown,{CLASSIC},{{length}},0,"[{{values}}]"',
    "base64": f"CSI_DATA,7,81234,0,unknown,{CLASSIC},20,3,{{length}},0,{{encoded}}",
    "added columns": f'3,kitchen,CSI_DATA,7,{CLASSIC},{{length}},0,"[{{values}}]",1619984033.96',
    "semicolons": f"CSI_DATA,7,{CLASSIC},{{length}},0,".replace(",", ";") + "[{values}]",
    "quoted": '"' + f"CSI_DATA,7,{CLASSIC},{{length}},0,".replace(",", '","') + '[{values}]"',
    "padded": f"CSI_DATA,7,{CLASSIC},{{length}},0,".replace(",", " , ") + "[{values}]",
}
NEWER_ROW = 'CSI_DATA,7,02:ab:00:00:00:01,-50,11,159,14,29,6,{tick},44,0,{length},0,"[{values}]"'


def esp32_text(row, packets, end="\n"):
    return "".join(
        row.format(
            tick=tick,
            length=len(values),
            values=",".join(map(str, values)),
            encoded=base64.b64encode(np.array(values).astype(np.int8)).decode(),
        )
        + end
        for values, tick in zip(packets, ticks(), strict=True)
    )


@pytest.mark.parametrize("layout", ESP32_ROWS)
@pytest.mark.parametrize(
    ("end", "encoding"), [("\n", "ascii"), ("\r\r\n", "utf-8-sig"), ("\r", "ascii"), ("\r\n", "utf-16")]
)
def test_every_esp32_layout_gives_the_same_recording(tmp_path, layout, end, encoding):
    csi = channel_state(COUNT, 64)
    expected, _ = read(tmp_path, captures.esp32_rows(csi, ticks()))
    text = esp32_text(ESP32_ROWS[layout], map(captures.esp32_values, csi), end)
    recording, stats = read(tmp_path, text.encode(encoding))
    assert_same(recording, expected)
    assert stats.skipped == 0


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("data,local_timestamp,channel,rssi,mac", '"[{values}]",{tick},6,-50,02:ab:00:00:00:01'),
        ("RSSI;Channel;Local Timestamp;Len;CSI", "-50,0;6,0;{tick},0;{length};[{values}]"),
        (
            "type,id,mac,rssi,rate,sig_mode,mcs,cwb,a,b,c,stbc,d,e,f,g,channel,h,local_timestamp,ant,i,j,len,k,data",
            ESP32_ROWS["esp-csi"].replace("{tick}", '"{tick:,}"'),
        ),
    ],
)
def test_esp32_columns_of_ones_own_are_read_by_their_header(tmp_path, header, row):
    csi = channel_state(COUNT, 64)
    text = esp32_text(row, map(captures.esp32_values, csi))
    recording, stats = read(tmp_path, f"{header}\n{text}{text[:150]}".encode())
    assert (stats.format, stats.skipped) == ("esp32", 1)
    sender = captures.SENDER if "mac" in header else bytes(6)
    assert_same(recording, read(tmp_path, captures.esp32_rows(csi, ticks(), sender))[0])


@pytest.mark.parametrize(
    ("row", "pairs", "live", "kept"),
    [
        (ESP32_ROWS["esp-csi"], 192, np.r_[6:32, 33:59, 66:190], np.r_[6:32, 33:59]),
        (ESP32_ROWS["esp-csi"], 64, np.r_[0:27, 38:64], np.r_[38:64, 2, 2:27]),
        (ESP32_ROWS["radar"], 276, np.r_[0:276], np.r_[0:52]),
        (NEWER_ROW, 57, np.r_[0:28, 29:57], np.r_[2:28, 29:55]),
        (NEWER_ROW, 117, np.r_[0:57, 60:117], np.r_[0:57, 60:117]),
        (NEWER_ROW, 64, np.r_[4:32, 33:61], np.r_[6:32, 33:59]),
        (NEWER_ROW, 128, np.r_[4:32, 33:61, 68:96, 97:125], np.r_[6:32, 33:59]),
        (NEWER_ROW, 128, np.r_[6:63, 66:123], np.r_[6:63, 66:123]),
        (NEWER_ROW, 256, np.r_[6:63, 66:123, 134:191, 194:251], np.r_[6:63, 66:123]),
        (NEWER_ROW, 256, np.r_[6:127, 130:251], np.r_[6:127, 130:251]),
    ],
)
def test_esp32_nulls_are_dropped_for_each_chip(tmp_path, row, pairs, live, kept):
    csi = channel_state(COUNT, pairs) * np.isin(np.arange(pairs), live)
    recording, _ = read(tmp_path, esp32_text(row, map(captures.esp32_values, csi)).encode())
    assert_same_but_for_gain(recording.csi, csi[:, None, kept])


def test_a_fade_beside_the_centre_is_not_taken_for_a_guard_band(tmp_path):
    live = np.r_[6:63, 66:123]
    csi = channel_state(COUNT, 128) * np.isin(np.arange(128), live)
    csi[:, 60:68] = np.sign(csi[:, 60:68].real)
    recording, _ = read(tmp_path, esp32_text(NEWER_ROW, map(captures.esp32_values, csi)).encode())
    assert_same_but_for_gain(recording.csi, csi[:, None, live])


def test_the_c5s_twelve_bit_values_whether_printed_as_bytes_or_as_numbers(tmp_path):
    csi = channel_state(COUNT, 26) * 45
    numbers = [captures.esp32_values(packet) for packet in csi]
    as_bytes = [(np.array([*row, 0], "<i2") & 0xFFF).view(np.int8).tolist() for row in numbers]
    for packets in (numbers, as_bytes):
        table = "local_timestamp,fft_gain,data\n" + esp32_text("{tick},3,[{values}]", packets)
        for text in (esp32_text(NEWER_ROW, packets), table):
            assert_same_but_for_gain(read(tmp_path, text.encode())[0].csi, csi[:, None])
