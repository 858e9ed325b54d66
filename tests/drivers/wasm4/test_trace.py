import pytest

from chiplane.base.errors import FileError
from chiplane.drivers import registry
from chiplane.drivers.wasm4 import demo, trace
from tests.drivers.wasm4.helpers import (
    PULSE_AMPLITUDE,
    RATE,
    UPDATE_FRAMES,
    collect_tone_calls,
    create_trace_player,
    create_wasm4_machine,
    encode_trace,
)

CALLS = [(0, 440, 30, 100, 8), (12, 0xFFFF0100, 0x0A00, 50, 2)]


def collect_records(source, seconds=10):
    names, *rows = trace.generate_rows(source, seconds * source.rate)
    return [dict(zip(names, row, strict=True)) for row in rows]


def test_a_row_has_the_packed_words_and_the_decoded_fields():
    (row,) = collect_records(create_trace_player([(7, 69 | 81 << 16, 0x01020304, 0x5028, 0x65)], rate=8000))
    assert list(row.values())[:17] == [
        *(7, "0x00510045", "0x01020304", "0x00005028", "0x00000065"),
        *("pulse2", 440, 880, 1, 1, 2, 4, 3, 80, 40, 0.25, "right"),
    ]


@pytest.mark.parametrize(
    ("duration", "click"), [(5, "start end"), (0x0500, "start"), (0x05000005, "end"), (0x05000500, ""), (0, "")]
)
def test_a_note_that_starts_or_ends_with_a_discontinuity_is_flagged(duration, click):
    assert collect_records(create_trace_player([(0, 1000, duration, 100, 3)]))[0]["click"] == click
    assert collect_records(create_trace_player([(0, 1000, duration, 100, 3)], profile="wav"))[0]["click"] == ""


def test_a_row_has_the_notes_edges_and_largest_step():
    (row,) = collect_records(create_trace_player([(0, 1000, 5, 100, 3)]))
    level = round(PULSE_AMPLITUDE)
    assert (row["first_sample"], abs(row["last_sample"]), row["largest_step"]) == (level, level, 2 * level)


@pytest.mark.parametrize("rate", [8000, RATE])
def test_a_trace_plays_what_the_cart_played(rate):
    text = "\n".join(
        ",".join(map(str, row)) for row in trace.generate_rows(create_wasm4_machine(demo.cart()), 3 * RATE)
    )
    assert create_wasm4_machine(text.encode(), "wasm4-trace", rate).render(3 * rate) == create_wasm4_machine(
        demo.cart(), rate=rate
    ).render(3 * rate)


def test_a_trace_ends_after_its_last_tone():
    player = create_trace_player(CALLS)
    player.skip(RATE)
    assert player.end == 31 * UPDATE_FRAMES
    assert registry.load_bytes(encode_trace(CALLS), "wasm4-trace").tracks[0].length == 31 / 60


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffFrame;Frequency;Duration;Volume;Flags;hz\r\n0;440;30;100;8;440,5\r\n12,0;0XFFFF0100;0xa00;50;2;\r\n;;;;;\r\n",
        'My tune, take 2\n\n"flags", "frame", volume,duration,frequency\n2,12,50,2560,-65280\n\n"8", 0 ,100.0,30,440',
        "note\tframe\tfrequency\tduration\tvolume\tflags\rcaf\udce9\t0\t440\t30\t100\t8\r\t12\t4294902016\t2560\t50\t2\r",
    ],
)
def test_a_trace_saved_from_a_spreadsheet_still_plays(text, tmp_path):
    (tmp_path / "Tune.CSV").write_bytes(text.encode(errors="surrogateescape"))
    sound = registry.load_path(tmp_path / "Tune.CSV")
    assert collect_tone_calls(registry.get_format(sound.format).create(sound.data, RATE, 1), 60) == CALLS


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,4.29E+09,1,1,1", r"line 4: frequency is '4.29E\+09'"),
        ('1,"1,000",1,1,1', "line 4: frequency is '1,000'"),
        ("1.000,1,1,1,1", "line 4: frame"),
        ("-1,1,1,1,1", "line 4: frame"),
        ("1,1,4294967296,1,1", "line 4: duration"),
        ("1,1,1", "line 4: volume is ''"),
        ("1,1,000,1,1,1,1", "line 4: more cells"),
        ('1,"1', "line 4: unexpected end"),
        ("1,1,1,1,1,2", "line 4: a trace of version 2"),
    ],
)
def test_an_invalid_row_is_reported_with_its_line_number(row, cause):
    with pytest.raises(FileError, match=cause):
        registry.load_bytes(
            f"title\nframe,frequency,duration,volume,flags,version\n0,1,1,1,1,1\n{row}".encode(), "wasm4-trace"
        )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"a,b\n1,2", "no line names"),
        (encode_trace([]), "no tone"),
    ],
)
def test_a_file_without_a_header_or_calls_is_rejected(data, cause):
    with pytest.raises(FileError, match=cause):
        registry.load_bytes(data, "wasm4-trace")


def test_a_trace_may_be_utf_16():
    data = encode_trace(CALLS)
    expected = registry.load_bytes(data, "wasm4-trace").data
    assert registry.load_bytes(data.decode().encode("utf-16"), "wasm4-trace").data == expected
