"""SIGINT, SIGTERM and SIGHUP are never lost, and are not reported as a machine's fault, whenever they arrive."""

import os
import signal
import subprocess
import sys
import threading

import numpy as np
import psutil
import pytest
from toy_console import Toy, compute_expected_samples, encode_toy_file

from chiplane.drivers import registry
from chiplane.drivers.wasm4 import sandbox
from tests.drivers.wasm4.helpers import assemble_cart
from tests.drivers.wasm4.helpers import create_wasm4_machine as cart_machine
from tests.support import CHIPLANE, RATE, upload_machine, wait_until

TERMINATION_SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


@pytest.fixture
def set_handler():
    original_handlers = {number: signal.getsignal(number) for number in TERMINATION_SIGNALS}
    yield signal.signal
    for number, handler in original_handlers.items():
        signal.signal(number, handler)


def inject_signals(monkeypatch, owner, method, *signal_numbers):
    """Raises `signal_numbers` at the start of the next call of `owner.method`."""
    original = getattr(owner, method)

    def call_after_signals(*args):
        monkeypatch.setattr(owner, method, original)
        for signal_number in signal_numbers:
            signal.raise_signal(signal_number)
        return original(*args)

    monkeypatch.setattr(owner, method, call_after_signals)


@pytest.mark.parametrize("signal_number", TERMINATION_SIGNALS)
def test_render_raises_the_handlers_exception_and_can_be_resumed(audio, monkeypatch, set_handler, signal_number):
    set_handler(signal_number, signal.default_int_handler)
    voice = audio.play(upload_machine(saw=9))
    inject_signals(monkeypatch, Toy, "produce", signal_number)
    with pytest.raises(KeyboardInterrupt):
        audio.render(60)
    reached_frame = audio.frame
    assert reached_frame < RATE and voice.error is None
    assert np.array_equal(audio.render(frames=500)[:, 0], compute_expected_samples(reached_frame, 500, saw=9))


def test_a_handler_that_returns_runs_once_and_loses_no_frame(audio, monkeypatch, set_handler):
    handler_frames = []
    set_handler(signal.SIGTERM, lambda *_: handler_frames.append(audio.frame))
    audio.play(upload_machine(saw=9))
    inject_signals(monkeypatch, Toy, "produce", signal.SIGTERM)
    assert np.array_equal(audio.render(2)[:, 0], compute_expected_samples(0, 2 * RATE, saw=9))
    assert len(handler_frames) == 1 and handler_frames[0] < RATE


def test_a_second_sigint_interrupts_a_blocked_machine(audio, monkeypatch, set_handler):
    set_handler(signal.SIGINT, signal.default_int_handler)
    voice = audio.play(upload_machine(saw=9))
    inject_signals(monkeypatch, Toy, "produce", signal.SIGINT, signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        audio.render(1)
    assert "KeyboardInterrupt" in str(voice.error)


def test_a_render_on_another_thread_does_not_defer_signals(audio, monkeypatch, set_handler):
    set_handler(signal.SIGINT, signal.default_int_handler)
    has_entered, may_return = threading.Event(), threading.Event()
    monkeypatch.setattr(Toy, "produce", lambda *_: (has_entered.set(), may_return.wait()))
    audio.play(upload_machine())
    thread = threading.Thread(target=audio.render, args=(0.1,))
    thread.start()
    try:
        has_entered.wait()
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
    finally:
        may_return.set()
        thread.join()


def test_a_trace_is_interrupted_while_its_cart_starts(monkeypatch, set_handler):
    set_handler(signal.SIGINT, signal.default_int_handler)
    cart = cart_machine(assemble_cart('(func (export "update"))'))
    inject_signals(monkeypatch, sandbox.Sandbox, "function", signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        list(registry.get_format("wasm4").trace(cart, RATE))


@pytest.fixture
def long_render_arguments(tmp_path, monkeypatch, runtime_path, set_handler):
    for signal_number in TERMINATION_SIGNALS:  # a child process would inherit an ignored signal from the test run
        set_handler(signal_number, signal.default_int_handler)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "saw.toy").write_bytes(encode_toy_file(saw=9))
    return ["render", "saw.toy", "--seconds", "3600", "-o", "out.wav"]


def get_expected_status(signal_number):
    return -signal_number if signal_number == signal.SIGINT else 128 + signal_number


@pytest.mark.parametrize("signal_number", TERMINATION_SIGNALS)
def test_an_interrupted_command_leaves_no_file_and_prints_nothing(long_render_arguments, signal_number):
    with subprocess.Popen([*CHIPLANE, *long_render_arguments], stderr=subprocess.PIPE) as process:
        wait_until(lambda: len(os.listdir()) == 2)
        process.send_signal(signal_number)
        assert (process.stderr.read(), process.wait(), os.listdir()) == (
            b"",
            get_expected_status(signal_number),
            ["saw.toy"],
        )


@pytest.mark.parametrize("command", [["run"], ["play", "saw.toy"]])
def test_sigterm_to_the_process_group_during_startup_is_not_an_error(long_render_arguments, command):
    arguments = [*CHIPLANE, *command, "--sink", "null"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, start_new_session=True) as process:
        wait_until(psutil.Process(process.pid).children)
        os.killpg(process.pid, signal.SIGTERM)
        assert (process.stderr.read(), process.wait()) == (b"", 0)


SIGNAL_MISHANDLINGS = {
    "swallowed": "try: signal.raise_signal(signal_number)\n    except BaseException: pass",
    "discarded by a finalizer": "weakref.finalize(set(), signal.raise_signal, signal_number)",
    "raised has_entered exec": "exec('signal.raise_signal(signal_number)')",
    "converted to another exception": (
        "try: signal.raise_signal(signal_number)\n    except BaseException: raise ImportError"
    ),
}


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("mishandling", SIGNAL_MISHANDLINGS)
def test_a_command_ends_though_a_library_mishandles_the_interruption(
    long_render_arguments, tmp_path_factory, mishandling, signal_number
):
    program = f"""
import signal, weakref
from chiplane import cli
from chiplane.tools import rendering
def render_sound(*args, signal_number={int(signal_number)}, original=rendering.render_sound):
    {SIGNAL_MISHANDLINGS[mishandling]}
    original(*args)
rendering.render_sound = render_sound
cli.main()
"""
    directory = tmp_path_factory.mktemp("program")  # run as a module, like `python -m chiplane`
    (directory / "__main__.py").write_text(program)
    result = subprocess.run([sys.executable, directory, *long_render_arguments], capture_output=True, check=False)
    assert (result.stderr, result.returncode, os.listdir()) == (b"", get_expected_status(signal_number), ["saw.toy"])


def test_a_command_under_nohup_ignores_sighup(long_render_arguments):
    with subprocess.Popen(
        ["nohup", *CHIPLANE, *long_render_arguments[:3], "60", "-o", "-"], stdout=subprocess.PIPE
    ) as process:
        first = process.stdout.read(4)
        process.send_signal(signal.SIGHUP)
        assert (len(first + process.stdout.read()), process.wait()) == (60 * RATE * 4, 0)
