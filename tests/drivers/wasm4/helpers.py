import numpy as np
import wasmtime

from chiplane.drivers import registry

RATE = 44_100
UPDATE_FRAMES = 735
PULSE_AMPLITUDE, TRIANGLE_AMPLITUDE = 0.15 * 32768, 0.25 * 32768  # At volume 100. Noise has the pulse's amplitude.


def encode_trace(calls):
    """Returns a CSV trace of `(update, frequency, duration, volume, flags)` calls."""
    return "\n".join(["frame,frequency,duration,volume,flags", *(",".join(map(str, call)) for call in calls)]).encode()


def assemble_cart(body, **imports):
    """Assembles a cartridge from WAT. It imports `$tone`, and each keyword as a function with that argument count."""
    lines = [
        f'(import "env" "{name}" (func ${name} (param {"i32 " * count}) {"(result i32)" * name.startswith("disk")}))'
        for name, count in {"tone": 4, **imports}.items()
    ]
    return bytes(wasmtime.wat2wasm(f'(module (import "env" "memory" (memory 1 1)) {" ".join(lines)} {body})'))


def format_call(name, *args):
    """WAT for a call whose arguments are numbers or expressions."""
    return f"(call ${name} {' '.join(arg if isinstance(arg, str) else f'(i32.const {arg})' for arg in args)})"


def create_wasm4_machine(data, format="wasm4", rate=RATE, **options):
    return registry.get_format(format).create(registry.load_bytes(data, format).data, rate, 1, **options)


def create_trace_player(calls, rate=RATE, **options):
    return create_wasm4_machine(encode_trace(calls), "wasm4-trace", rate, **options)


def render_frames(player, count):
    return np.frombuffer(player.render(count), np.int16).reshape(-1, 2).astype(int)


def collect_tone_calls(player, update_count):
    """Runs `update_count` updates, and returns `(update, *words)` for each tone call."""
    player.send(0, "trace", True)
    player.skip(update_count * UPDATE_FRAMES)
    return [(frame // UPDATE_FRAMES, *words) for frame, name, *words in player.events() if name == "tone"]
