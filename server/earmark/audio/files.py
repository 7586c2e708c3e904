"""Audio files, decoded a piece at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile

from earmark.audio import Samples
from earmark.audio.pcm import check_samples
from earmark.errors import InvalidAudioError, TooLargeError
from earmark_client.wire import MAX_CHANNELS

MAX_HOURS = 12
"""Summed over the channels."""

SUFFIXES = {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aiff", ".aif", ".au", ".caf"}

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
        self.seconds: float = file.frames / self.sample_rate
        if self.seconds * self.channels > MAX_HOURS * 3600:
            raise TooLargeError(
                f"the file holds over {MAX_HOURS} hours of audio, all channels counted"
            )
        if not file.frames:
            raise InvalidAudioError("the file holds no samples")

    def pieces(self, seconds: float) -> Iterator[Samples]:
        """Each is frames by channels."""
        frames = round(seconds * self.sample_rate)
        with _decoding():
            while len(piece := self._file.read(frames, "float32", always_2d=True)):
                yield check_samples(piece)


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except soundfile.LibsndfileError as error:
        raise InvalidAudioError(
            f"the file could not be decoded as WAV, FLAC, Ogg, MP3 or AIFF: {error.error_string}"
        ) from error


@contextmanager
def open_audio(file: BinaryIO) -> Iterator[AudioFile]:
    with _decoding():
        decoder = soundfile.SoundFile(_Nameless(file))
    with decoder:
        yield AudioFile(decoder)


def read_whole(path: Path, most_seconds: float) -> tuple[Samples, int]:
    """Frames by channels, and their rate."""
    with path.open("rb") as file, open_audio(file) as audio:
        if audio.seconds > most_seconds:
            raise TooLargeError(f"the file is longer than {most_seconds:g} s")
        return np.concatenate(list(audio.pieces(60))), audio.sample_rate


def audio_files(folder: Path) -> list[Path]:
    """In all subfolders. Hidden files, such as macOS's `._` companions, are not audio."""
    found = (path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    return sorted(path for path in found if path.is_file() and not path.name.startswith("."))


class _Nameless:
    """Hides the name, so that the content decides the format and the extension does not."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.seek, self.tell = file.read, file.seek, file.tell
