"""Opus packet by packet, so that its own loss concealment runs."""

import ctypes
import ctypes.util
from functools import cache

import numpy as np

from earmark.audio import SAMPLE_RATE
from earmark_export.data import dsp
from earmark_export.data.dsp import Signal

FRAME = SAMPLE_RATE // 50

_APPLICATION_VOIP = 2048
_SET_BITRATE = 4002
_SET_COMPLEXITY = 4010
_LOOKAHEAD = 104
_MOST_PACKET_BYTES = 1500


def transmit(audio: Signal, bitrate: int, lost_frames: Signal | None = None) -> Signal:
    opus = _library()
    encoder = ctypes.create_string_buffer(opus.opus_encoder_get_size(1))
    decoder = ctypes.create_string_buffer(opus.opus_decoder_get_size(1))
    opus.opus_encoder_init(encoder, SAMPLE_RATE, 1, _APPLICATION_VOIP)
    opus.opus_decoder_init(decoder, SAMPLE_RATE, 1)
    opus.opus_encoder_ctl(encoder, _SET_BITRATE, bitrate)
    opus.opus_encoder_ctl(encoder, _SET_COMPLEXITY, 5)
    count = len(audio) // FRAME + 2
    sent = dsp.fit(audio, count * FRAME).astype(np.float32).reshape(count, FRAME)
    received = np.zeros_like(sent)
    lost = np.zeros(count, bool) if lost_frames is None else dsp.fit(lost_frames, count)
    packet = ctypes.create_string_buffer(_MOST_PACKET_BYTES)
    for frame, output, is_lost in zip(sent, received, lost, strict=True):
        size = opus.opus_encode_float(encoder, frame.ctypes, FRAME, packet, _MOST_PACKET_BYTES)
        payload = (None, 0) if is_lost else (packet, size)
        if size < 0 or opus.opus_decode_float(decoder, *payload, output.ctypes, FRAME, 0) != FRAME:
            raise RuntimeError("libopus refused a frame")
    return received.ravel()[_LOOKAHEAD : _LOOKAHEAD + len(audio)]


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(ctypes.util.find_library("opus") or "libopus.so.0")
