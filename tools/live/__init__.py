"""Live playback for the commands `play`, `run` and `stress`, and the control of `run` from other processes."""
