"""Makes ADX files for tests."""

import struct

import numpy as np

from chiplane.drivers.pcm.adx_header import coefficients


def make_header(samples, rate=44_100, channels=1, version=3, histories=(), loop=None, kind=3, flags=0):
    fields = struct.pack(">4B2IH2B", kind, 18, 4, channels, rate, samples, 500, version, flags)
    if version == 4:
        fields += bytes(4) + b"".join(struct.pack(">2h", *pair) for pair in histories).ljust(
            max(8, 4 * channels), b"\0"
        )
    fields += struct.pack(">4x5I", 1, loop[0], 0, loop[1], 0) if loop else bytes(10)
    return b"\x80\x00" + (len(fields) + 6).to_bytes(2) + fields + b"(c)CRI"


def encode_adx(wave, rate):
    """Encodes samples as a mono ADX file of version 4."""
    first_weight, second_weight = coefficients(rate)
    padded = np.pad(np.asarray(wave).astype(int), (2, -len(wave) % 32))
    residue = padded[2:] - (first_weight * padded[1:-1] + second_weight * padded[:-2]) // 4096
    data, previous, second_previous = bytearray(make_header(len(wave), rate, version=4)), 0, 0
    for frame, frame_residue in zip(padded[2:].reshape(-1, 32).tolist(), residue.reshape(-1, 32), strict=True):
        scale, nibbles = int(np.abs(frame_residue).max()) // 6 + 1, 0
        for sample in frame:
            predicted = (first_weight * previous + second_weight * second_previous) >> 12
            nibble = max(-8, min(7, round((sample - predicted) / scale)))
            previous, second_previous = max(-32768, min(32767, predicted + nibble * scale)), previous
            nibbles = nibbles << 4 | nibble & 15
        data += (scale - 1).to_bytes(2) + nibbles.to_bytes(16)
    return bytes(data)
