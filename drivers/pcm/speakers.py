"""Assigns a speaker to each channel of a file, and computes the downmix to stereo.

A layout is a string with one character for each channel. L, R and C are front left, right and centre. l, r and c are
the surround and height speakers on those sides. A dot is the LFE channel, which is discarded.
"""

MASK_SPEAKERS = "LRC.lrLRclrclcrlcr"  # by bit number in the channel mask of WAVEFORMATEXTENSIBLE
WAVE_LAYOUTS = {1: "C", 3: "LRC", 4: "LRlr", 5: "LRClr", 6: "LRC.lr", 7: "LRC.clr", 8: "LRC.lrlr"}
VORBIS_LAYOUTS = {1: "C", 3: "LCR", 4: "LRlr", 5: "LCRlr", 6: "LCRlr.", 7: "LCRlrc.", 8: "LCRlrlr."}
HALF_POWER = 0.5**0.5


def get_unassigned_speakers(channel_count: int) -> str:
    """Returns the layout of channels that have no defined speakers, which alternate between left and right."""
    return ("LR" * channel_count)[:channel_count]


def get_wave_speakers(channel_count: int, channel_mask: int = 0) -> str:
    """Returns the layout of a WAV or FLAC file. A mask that does not have one bit for each channel is ignored."""
    speakers = "".join(speaker for bit, speaker in enumerate(MASK_SPEAKERS) if channel_mask >> bit & 1)
    if len(speakers) == channel_count > 1:
        return speakers
    return WAVE_LAYOUTS.get(channel_count) or get_unassigned_speakers(channel_count)


def get_vorbis_speakers(channel_count: int) -> str:
    return VORBIS_LAYOUTS.get(channel_count) or get_unassigned_speakers(channel_count)


def compute_downmix_weights(speakers: str, output_channels: int, remove_voice: bool) -> list[list[float]] | None:
    """Returns a row of weights for each output channel, scaled not to clip, or None if the channels pass unchanged.

    With `remove_voice`, the one output channel is half the difference of left and right, unless the input is mono.
    """
    if len(speakers) == output_channels != 2:
        return None
    if len(speakers) == 1:
        return [[1.0]] * output_channels
    gains = [{output: 1, output.lower(): HALF_POWER, "C": HALF_POWER, "c": 0.5} for output in "LR"]
    rows = [[gain.get(speaker, 0.0) for speaker in speakers] for gain in gains]
    scale = max(map(sum, rows))
    left, right = ([weight / scale for weight in row] for row in rows)
    if remove_voice:
        return [[(left_weight - right_weight) / 2 for left_weight, right_weight in zip(left, right, strict=True)]]
    rows = [left, right] + [[0.0] * len(speakers)] * (output_channels - 2)
    return None if rows == [[1, 0], [0, 1]] else rows
