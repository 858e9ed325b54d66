"""Mixing without I/O: voices, gain ramps, ducking, the limiter and the scheduling of live mix cycles."""
