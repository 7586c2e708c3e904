"""Audio files, decoded a piece at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import soundfile

from earmark.audio import Samples
from earmark.audio.pcm import check_samples
from earmark.errors import InvalidAudioError, TooLargeError
from earmark_client.wire import MAX_CHANNELS

MAX_HOURS = 12
"""Summed over the channels."""

_RATES = range(4_000, 384_001)


class AudioFile:
    def __init__(self, file: soundfile.SoundFile) -> None:
        self._file = file
        self.sample_rate: int = file.samplerate
        self.channels: int = file.channels
        if self.channels > MAX_CHANNELS:
            raise InvalidAudioError(
                f"the file has {self.channels} channels; the limit is {MAX_CHANNELS}"
            )
        if self.sample_rate not in _RATES:
            raise InvalidAudioError(
                f"the sample rate is {self.sample_rate} Hz; it must be {_RATES[0]} to {_RATES[-1]}"
            )
        if file.frames * self.channels > MAX_HOURS * 3600 * self.sample_rate:
            raise TooLargeError(
                f"the file holds over {MAX_HOURS} hours of audio, all channels counted"
            )
        if not file.frames:
            raise InvalidAudioError("the file holds no samples")

    def pieces(self, seconds: float) -> Iterator[Samples]:
        """Each is frames by channels."""
        frames = round(seconds * self.sample_rate)
        while len(piece := self._file.read(frames, "float32", always_2d=True)):
            yield check_samples(piece)


@contextmanager
def open_audio(file: BinaryIO) -> Iterator[AudioFile]:
    try:
        with soundfile.SoundFile(_Nameless(file)) as decoder:
            yield AudioFile(decoder)
    except soundfile.LibsndfileError as error:
        raise InvalidAudioError(
            f"the file could not be decoded as WAV, FLAC, Ogg, MP3 or AIFF: {error.error_string}"
        ) from error


class _Nameless:
    """Hides the name, so that the content decides the format and the extension does not."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.seek, self.tell = file.read, file.seek, file.tell
