import subprocess
import sys

import chiplane


def test_the_exported_names_are_pinned_and_resolve():
    assert chiplane.__all__ == [
        *["ArgumentError", "AssetPolicy", "AudioClip"],
        *["AudioId", "AudioKind", "AudioSystem", "AudioType", "BrokenError"],
        *["CaptureSink", "ChiplaneError", "ClosedError", "CueMode", "DeviceError", "FileError", "Group", "Levels"],
        *["LimitError", "MachineError", "NullSink", "Sink", "Stats", "Voice", "WavSink"],
        *["diagnostic_tone", "levels", "load_bank", "register", "save_bank", "set_levels", "unregister", "upload"],
    ]
    assert all(callable(getattr(chiplane, name)) for name in chiplane.__all__)


def test_importing_starts_no_thread_or_process_and_loads_no_device_library():
    script = """
import sys, psutil
from chiplane import *
assert psutil.Process().num_threads() == 1 and not psutil.Process().children()
assert not {"sounddevice", "soundfile", "zmq", "numpy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
