"""Compares two renders of the same music by the correlation of their log spectrograms."""

import numpy as np

WINDOW_FRAMES, HOP_FRAMES = 2048, 512
LOW_HZ, HIGH_HZ = 100, 8000
FLOOR_DB = -60  # relative to the loudest bins; quieter content is a player's own noise


def compute_spectrogram(frames, rate):
    """Returns the log magnitudes of (frames, 2) samples, indexed by stereo channel, time and frequency."""
    windows = np.lib.stride_tricks.sliding_window_view(np.asarray(frames, np.float32).T, WINDOW_FRAMES, axis=1)[
        :, ::HOP_FRAMES
    ]
    bins = np.abs(np.fft.rfft(windows * np.hanning(WINDOW_FRAMES).astype(np.float32)))
    bins = bins[..., LOW_HZ * WINDOW_FRAMES // rate : HIGH_HZ * WINDOW_FRAMES // rate]
    return np.log(bins + 1e-9 + np.quantile(bins, 0.999) * 10 ** (FLOOR_DB / 20))


def compute_similarity(first, second, rate=48_000, slack=0.05):
    """Returns 1 for the same sound at any gain. Start times may differ by up to `slack` seconds."""
    max_lag = int(slack * rate / HOP_FRAMES) + 1
    first = compute_spectrogram(first, rate)

    def find_best_correlation(shift):
        """Returns the highest correlation over all whole-hop lags, with `second` advanced by `shift` frames."""
        other = compute_spectrogram(second[shift:], rate)
        length = min(first.shape[1], other.shape[1]) - 2 * max_lag
        middle = first[:, max_lag : max_lag + length].ravel()
        middle = (middle - middle.mean()) / middle.std()
        lagged = (other[:, lag : lag + length].ravel() for lag in range(2 * max_lag + 1))
        return max(float(np.mean(middle * candidate) / candidate.std()) for candidate in lagged)

    return max(find_best_correlation(shift) for shift in range(0, HOP_FRAMES, HOP_FRAMES // 4))
