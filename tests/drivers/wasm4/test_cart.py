import struct

import pytest
import wasmtime

from chiplane.base.errors import ArgumentError, FileError, LimitError
from chiplane.drivers import registry
from chiplane.drivers.wasm4 import CART, demo
from tests.drivers.wasm4.helpers import (
    RATE,
    UPDATE_FRAMES,
    assemble_cart,
    collect_tone_calls,
    create_wasm4_machine,
    format_call,
    render_frames,
)


def build_update_cart(body, declarations="", **imports):
    return assemble_cart(f'{declarations} (func (export "update") {body})', **imports)


def format_load(address):
    return f"(i32.load (i32.const {address}))"


def format_report(*values):
    """Returns WAT that reports up to four values to the test, as the arguments of `tone`."""
    return format_call("tone", *values, *[0] * (4 - len(values)))


@pytest.mark.parametrize("rate", [8000, 22_050, RATE, 48_000])
def test_update_runs_sixty_times_a_second(rate):
    cart = create_wasm4_machine(build_update_cart(format_report()), rate=rate)
    cart.send(0, "trace", True)
    cart.skip(10 * rate)
    assert [event[0] for event in cart.events() if event[1] == "tone"] == [-(-n * rate // 60) for n in range(600)]


def test_the_entry_points_run_in_order():
    names = ["update", "start", "_initialize", "_start"]
    body = "".join(f'(func (export "{name}") {format_report(number)})' for number, name in enumerate(names))
    calls = collect_tone_calls(
        create_wasm4_machine(assemble_cart(f"{body} (func $first {format_report(4)}) (start $first)")), 2
    )
    assert [row[:2] for row in calls] == [(0, 4), (0, 3), (0, 2), (0, 1), (0, 0), (1, 0)]


def test_data_segments_overwrite_the_initial_memory():
    report = format_report(*map(format_load, (4, 8, 0x14, 0x1A)))
    body = f'(data (i32.const 8) "abcd") (func (export "start") {report})'
    assert collect_tone_calls(create_wasm4_machine(assemble_cart(body)), 1) == [
        (0, 0xE0F8CF, 0x64636261, 0x1203, 0x7FFF7FFF)
    ]


@pytest.mark.parametrize(("flags", "expected_value"), [(0, 0), (1, 7)])
def test_the_framebuffer_is_cleared_unless_preserved(flags, expected_value):
    stores = f"(i32.store8 (i32.const 0x1F) (i32.const {flags})) (i32.store (i32.const 0x199C) (i32.const 7))"
    assert (
        collect_tone_calls(create_wasm4_machine(build_update_cart(format_report(format_load(0x199C)) + stores)), 2)[1][
            1
        ]
        == expected_value
    )


def test_the_disk_holds_what_was_last_written_up_to_1024_bytes():
    body = format_report(
        format_call("diskr", 0x3000, 4),
        format_call("diskw", 0x2000, 5000),
        format_call("diskr", 0x3000, 3),
        format_load(0x3000),
    )
    cart = build_update_cart(body, '(data (i32.const 0x2000) "abcd")', diskr=2, diskw=2)
    assert collect_tone_calls(create_wasm4_machine(cart), 2) == [(0, 0, 1024, 3, 0x636261), (1, 4, 1024, 3, 0x64636261)]


def test_presses_reach_the_cart_at_their_times():
    presses = ["x@0.07:0.03", "x@0.05:0.02", "4: Up+Z @ 0.05:0", "mouse:80,-2:right@.1:0.01"]
    calls = collect_tone_calls(
        create_wasm4_machine(
            build_update_cart(format_report(format_load(0x16), format_load(0x1A), format_load(0x1E))), press=presses
        ),
        8,
    )
    assert [row[1] for row in calls] == [0, 0, 0, 0x42000001, 1, 1, 0, 0]
    assert [row[2:4] for row in calls[5:]] == [(0x7FFF7FFF, 0), (0xFFFE0050, 2), (0xFFFE0050, 0)]


@pytest.mark.parametrize("press", ["x", "a@1", "@1", "5:x@1", "x@-1", "mouse@1", "mouse:1,99999@1", "mouse:1,1:x@1", 3])
def test_an_invalid_press_is_rejected(press):
    with pytest.raises(ArgumentError):
        CART.options["press"](press)


def test_a_snapshot_holds_the_disk_and_globals_that_are_not_exported():
    variables = """
        (global i32 (i32.const 11)) (global $a (mut i32) (i32.const 0)) (global $b (mut i64) (i64.const -11))
        (global $c (mut f32) (f32.const 0)) (global $d (mut f64) (f64.const 1))
        (global $e (mut v128) (v128.const i32x4 11 11 11 11)) (data $gone "ab")"""
    high_word = "(i32.wrap_i64 (i64.shr_u (global.get $b) (i64.const 32)))"
    body = f"""
        (global.set $a (i32.add (global.get $a) (i32.const 1)))
        (global.set $b (i64.mul (global.get $b) (i64.const 0x123456789)))
        (global.set $c (f32.reinterpret_i32 (i32.add (global.get $a) (i32.const 0x7F800000))))
        (global.set $d (f64.mul (global.get $d) (f64.const 1.1)))
        (global.set $e (i32x4.add (global.get $e) (i32x4.splat (global.get $a))))
        (if (i32.eq (global.get $a) (i32.const 15))
          (then (memory.init $gone (i32.const 0x2000) (i32.const 0) (i32.const 2)) (data.drop $gone)))
        {format_report("(global.get $a)", high_word, format_load(0x2000))}
        {format_report("(i32.trunc_f64_s (global.get $d))", "(i32x4.extract_lane 3 (global.get $e))")}
        {format_report(format_call("diskr", 0x3000, 99), format_call("diskw", 0x3000, "(global.get $a)"))}"""
    cart = build_update_cart(format_report("(i32.reinterpret_f32 (global.get $c))") + body, variables, diskr=2, diskw=2)
    original, other = create_wasm4_machine(cart), create_wasm4_machine(cart)
    original.skip(10 * UPDATE_FRAMES)
    snapshot = original.snapshot()
    expected = collect_tone_calls(original, 20)
    assert expected[0] == (10, 0x7F80000A, 0, 0, 0)  # a signalling NaN, bit for bit
    for restored in (other, original):
        restored.restore(snapshot)
        assert collect_tone_calls(restored, 20) == expected


def test_an_import_may_omit_arguments():
    cart = wasmtime.wat2wasm(
        '(module (import "env" "tone" (func (param i32 i32 i32))) (func (export "update")'
        " (call 0 (i32.const 1) (i32.const -1) (i32.const 3))))"
    )
    assert collect_tone_calls(create_wasm4_machine(bytes(cart)), 1) == [(0, 1, 0xFFFFFFFF, 3, 0)]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ('(import "wasi_snapshot_preview1" "fd_write" (func))', "imports 'wasi_snapshot_preview1.fd_write', which"),
        ('(import "env" "\\1b[2J" (func))', r"imports 'env.\\x1b\[2J'"),
        ('(import "env" "tone" (func (param f64)))', "'env.tone' with a type"),
        ('(import "env" "tone" (global (mut i32))) (global (mut i32) (i32.const 0))', "'env.tone' with a type"),
        ('(import "env" "memory" (memory 2))', "one page"),
        ('(import "env" "memory" (memory 1)) (data (i32.const 65535) "ab")', "one page"),
        ("(memory 1)", "memory of its own"),
        ("(table 100000000 funcref)", "table"),
        ("(table 1 funcref) (func (table.set (i32.const 0) (ref.null func)))", "changes its function table"),
        ("(global (mut funcref) (ref.null func))", "reference in a mutable global"),
        ('(func (export "update") (param externref))', "update takes or returns"),
    ],
)
def test_a_cart_that_wasm4_cannot_run_is_refused_with_the_cause(source, cause):
    with pytest.raises(FileError, match=cause) as error:
        registry.load_bytes(bytes(wasmtime.wat2wasm(f"(module {source})")))
    assert str(error.value).isprintable()


@pytest.mark.parametrize(
    "source", ['(import "env" "tone" (func (param v128)))', '(func (export "update") (result v128) unreachable)']
)
def test_a_vector_in_an_imported_or_called_signature_is_refused_without_an_abort(source):
    with pytest.raises(FileError, match=r"with a type|32-bit integers"):
        registry.load_bytes(bytes(wasmtime.wat2wasm(f"(module {source})")))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (f"(func (local {'i64 ' * 5000}) {'(block)' * 5000})", "too complex"),
        (f"(type (func (param {'i64 ' * 1000}))) (func (type 0) {'(block)' * 17_000})", "too complex"),
        (f"(func (result {'i64 ' * 17}) unreachable)", "17 results"),
    ],
    ids=["locals", "parameters", "results"],
)
def test_a_small_cart_that_is_too_costly_to_compile_is_refused(source, cause):
    with pytest.raises(LimitError, match=cause):
        registry.load_bytes(bytes(wasmtime.wat2wasm(f"(module {source})")))


def test_a_file_that_is_not_valid_webassembly_is_rejected(tmp_path):
    (tmp_path / "page.WASM").write_bytes(b"(module)")
    with pytest.raises(FileError, match=r"page\.WASM: not WebAssembly"):
        registry.load_path(tmp_path / "page.WASM")
    with pytest.raises(FileError, match="not valid WebAssembly"):
        registry.load_bytes(demo.cart()[:300])


def test_a_cart_may_have_64_kib_and_no_more():
    def build_padded_cart(size):
        section_size = size - 12
        return (
            b"\0asm\1\0\0\0\0"
            + struct.pack("3B", section_size & 127 | 128, section_size >> 7 & 127 | 128, section_size >> 14)
            + bytes(section_size)
        )

    assert registry.load_bytes(build_padded_cart(65_536)).details["size"] == "65,536 bytes"
    with pytest.raises(LimitError, match="65,536"):
        registry.load_bytes(build_padded_cart(65_537))


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("unreachable", "unreachable"),
        (f"(drop {format_load(65_534)})", "update 2: out of bounds"),
        ("(loop (br 0))", "did not return"),
        ("(call $recurse)", "stack exhausted"),
        (f"(loop {format_report()} (br 0))", "did not return"),
        (f"(loop {format_call('blit', 0, 0, 0, 160, 160, 9)} (br 0))", "did not return"),
        (format_call("oval", 0, 0, 2**31 - 1, 2**31 - 1), "did not return"),
        (format_call("blit", -1, 0, 0, 8, 8, 0), "sprite lies outside memory"),
        (f"(drop {format_call('diskw', 65_000, 1000)})", "disk call reaches outside memory"),
        (f"(drop {format_call('diskw', 0, -1)})", "disk call reaches outside memory"),
    ],
)
def test_a_cart_that_traps_or_never_returns_ends_with_the_reason(body, reason):
    declarations = f"""(global $n (mut i32) (i32.const 0)) (func $recurse (call $recurse))
        (func (export "start") {format_call("tone", 0, 255, 100, 1)})"""
    third = f"""(global.set $n (i32.add (global.get $n) (i32.const 1)))
        (if (i32.eq (global.get $n) (i32.const 3)) (then {body}))"""
    cart = create_wasm4_machine(build_update_cart(third, declarations, blit=6, oval=4, diskw=2))
    sound = render_frames(cart, 4 * UPDATE_FRAMES)
    assert sound[: 2 * UPDATE_FRAMES].all() and not sound[2 * UPDATE_FRAMES :].any()
    assert cart.fault.startswith("the cart failed in update 2: ") and reason in cart.fault
    assert cart.events() == [(2 * UPDATE_FRAMES, "fault", cart.fault)]


def test_a_start_section_that_never_returns_faults_the_machine_and_not_the_loader():
    cart = create_wasm4_machine(
        assemble_cart(f'(func $spin (loop {format_report()} (br 0))) (start $spin) (func (export "start") unreachable)')
    )
    cart.skip(1)
    assert cart.fault.startswith("the cart failed in start-up: it did not return")


def test_the_demo_loops():
    calls = collect_tone_calls(create_wasm4_machine(demo.cart()), 1280)
    half = len(calls) // 2
    assert {row[4] & 3 for row in calls} == {0, 1, 2, 3}
    assert [(update + 640, *words) for update, *words in calls[:half]] == calls[half:]


def test_every_published_cart_runs(third_party_directory):
    carts = sorted((third_party_directory / "wasm4" / "carts").glob("*.wasm"))
    assert carts
    for path in carts:
        cart = create_wasm4_machine(path.read_bytes())
        cart.skip(RATE // 2)
        snapshot, sound, after = cart.snapshot(), cart.render(RATE // 2), cart.snapshot()
        cart.restore(snapshot)
        assert (cart.render(RATE // 2), cart.snapshot(), cart.fault) == (sound, after, None), path.name
