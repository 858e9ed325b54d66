"""A private PulseAudio server with a null sink, whose monitor returns the output bit for bit."""

import subprocess
import time
from pathlib import Path

START_TIMEOUT_SECONDS = 30


class PulseServer:
    """Keeps its socket and configuration in `directory`. With `environment`, ALSA knows no other device."""

    def __init__(self, directory: Path) -> None:
        self.socket, self.configuration = directory / "server", directory / "alsa.conf"
        self.process: subprocess.Popen[bytes] | None = None
        self.configuration.write_text("pcm.default { type pulse }\nctl.default { type pulse }\n")
        self.environment = {
            "ALSA_CONFIG_PATH": str(self.configuration),
            "HOME": str(directory),
            "PULSE_SERVER": f"unix:{self.socket}",
            "SDL_AUDIODRIVER": "pulseaudio",
        }

    def start(self, rate: int = 48_000, channel_count: int = 2) -> None:
        """The caller has added `environment` to this process's own."""
        self.format = ["--format=s16le", f"--rate={rate}", f"--channels={channel_count}"]
        self.socket.unlink(missing_ok=True)
        command = [
            *["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm=yes"],
            *["-L", f"module-native-protocol-unix auth-anonymous=1 socket={self.socket}"],
            *["-L", f"module-null-sink sink_name=test rate={rate} channels={channel_count} format=s16le norewinds=1"],
        ]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while subprocess.run(["pactl", "info"], capture_output=True).returncode:
            assert time.monotonic() < deadline, "PulseAudio did not start"
            time.sleep(0.01)

    def get_record_command(self, latency_ms: int) -> list[str]:
        """Returns the command that writes the monitor's raw frames to its standard output."""
        return ["parec", "-d", "test.monitor", *self.format, f"--latency-msec={latency_ms}"]

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
