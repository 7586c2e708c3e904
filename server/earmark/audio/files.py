"""Audio files, decoded by FFmpeg's libraries a piece at a time."""

import io
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
import soxr
from av.container import InputContainer

from earmark.audio import SAMPLE_RATE, Samples
from earmark.audio.pcm import check_samples
from earmark.errors import InvalidAudioError, TooLargeError
from earmark_client.wire import MAX_CHANNELS

MAX_HOURS = 12
"""Summed over the channels."""

SUFFIXES = {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aiff", ".aif", ".au", ".caf"}
SUFFIXES |= {".m4a", ".mp4", ".aac", ".amr", ".awb", ".3gp", ".webm", ".weba", ".mka", ".wma"}

_OPTIONS = {
    # No playlists, which would make FFmpeg open other files and addresses.
    "format_whitelist": "wav,w64,aiff,au,caf,nistsphere,voc,ircam,flac,ogg,mp3,aac,mov,amr,"
    "matroska,asf",
    "protocol_whitelist": "none",
    # For WAV: large packets, and no search for another format hidden in the samples.
    "max_size": "65536",
    "max_probe_packets": "0",
}
_RATES = range(4_000, 384_001)
# Programs that write WAV to a pipe put a length of 0, or else one above this.
_UNKNOWN_WAV_BYTES = 0x7F00_0000
# Tags between the frames of an MP3 read as broken frames.
_MOST_BROKEN_FRAMES = {"mp3": 8, "aac": 8}


class AudioFile:
    def __init__(self, container: InputContainer, most_seconds: float) -> None:
        self._container, self._stream = container, container.streams.audio[0]
        self.channels, self.sample_rate = self._stream.channels, _recorded_rate(self._stream)
        if not 1 <= self.channels <= MAX_CHANNELS:
            raise InvalidAudioError(
                f"the file has {self.channels} channels; the limit is {MAX_CHANNELS}"
            )
        if self.sample_rate not in _RATES:
            raise InvalidAudioError(
                f"the sample rate is {self.sample_rate} Hz; it must be {_RATES[0]} to {_RATES[-1]}"
            )
        self._most_seconds = most_seconds

    def pieces(self, seconds: float | None = None) -> Iterator[Samples]:
        """Each is frames by channels, and by default about 4 MB."""
        seconds = seconds or max(1, 2**20 // (self.sample_rate * self.channels))
        heard, to_float = 0, av.AudioResampler("flt", rate=self.sample_rate)
        with _decoding():
            for joined in self._joined_frames(round(seconds * self._stream.sample_rate)):
                for frame in to_float.resample(joined):
                    heard += frame.samples
                    self._check_length(heard / self.sample_rate)
                    yield check_samples(
                        np.asarray(frame.to_ndarray(), "f").reshape(-1, self.channels)
                    )
        if not heard:
            raise InvalidAudioError("the file holds no samples")

    def check_whole(self) -> None:
        """Headers may lie or say nothing, so count the packets. That is quick, and uses them up."""
        stream, ticks = self._stream, 0
        tick = float(stream.time_base or 0)
        # Without a header that says so, an MP3's length is a guess.
        name = self._container.format.name
        declares = name.startswith(("flac", "mov", "aiff", "caf")) or (
            name == "mp3" and stream.start_time
        )
        declared = (stream.duration or 0) * tick if declares else 0
        self._check_length(declared)
        for packet in self._container.demux(stream):
            ticks += packet.duration or 0
            self._check_length(ticks * tick)
        if ticks * tick < declared - 0.3:
            raise _truncated(ticks * tick / declared)

    def _check_length(self, seconds: float) -> None:
        if seconds * self.channels > MAX_HOURS * 3600:
            raise TooLargeError(
                f"the file holds over {MAX_HOURS} hours of audio, all channels counted"
            )
        if seconds > self._most_seconds + 0.2:  # codecs pad
            raise TooLargeError(f"the file is longer than {self._most_seconds:g} s")

    def _joined_frames(self, size: int) -> Iterator[av.AudioFrame | None]:
        """Ends with None, which drains a resampler."""
        waiting = av.AudioFifo()
        patience = _MOST_BROKEN_FRAMES.get(self._container.format.name, 0)
        for packet in self._container.demux(self._stream):
            try:
                frames = self._stream.decode(packet)
            except av.InvalidDataError:
                if (patience := patience - 1) < 0:
                    raise
                continue
            for frame in frames:
                frame.pts = None
                waiting.write(frame)
            while waiting.samples >= size:
                yield waiting.read(size)
        if waiting.samples:
            yield waiting.read()
        yield None


@contextmanager
def open_audio(file: BinaryIO, most_seconds: float = MAX_HOURS * 3600) -> Iterator[AudioFile]:
    _check_size(file)
    with _open(file) as container, _decoding():
        AudioFile(container, most_seconds).check_whole()
    with _open(file) as container:
        yield AudioFile(container, most_seconds)


@contextmanager
def open_path(path: Path) -> Iterator[BinaryIO]:
    """A pipe is copied first, since a file is read more than once."""
    with path.open("rb") as file:
        if file.seekable():
            yield file
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            yield copy


def read_whole(path: Path, most_seconds: float) -> tuple[Samples, int]:
    """Frames by channels, and their rate."""
    with open_path(path) as file, open_audio(file, most_seconds) as audio:
        return np.concatenate(list(audio.pieces())), audio.sample_rate


def read_loudest_channel(path: Path, most_seconds: float) -> Samples:
    """At the models' rate."""
    with open_path(path) as file:
        with open_audio(file, most_seconds) as audio:
            several = audio.channels > 1
            energy = sum(np.square(piece).sum(0) for piece in audio.pieces()) if several else 0
        with open_audio(file, most_seconds) as audio:
            resampler = soxr.ResampleStream(audio.sample_rate, SAMPLE_RATE, 1)
            channel = (piece[:, np.argmax(energy)].copy() for piece in audio.pieces())
            pieces = list(map(resampler.resample_chunk, channel))
    return np.concatenate([*pieces, resampler.resample_chunk(pieces[0][:0], last=True)])


def audio_files(folder: Path) -> list[Path]:
    """In all subfolders. Hidden files, such as macOS's `._` companions, are not audio."""
    found = (path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    return sorted(path for path in found if path.is_file() and not path.name.startswith("."))


def _open(file: BinaryIO) -> InputContainer:
    file.seek(0)
    try:
        container = av.open(
            _Nameless(file), "r", container_options=dict(_OPTIONS), metadata_errors="ignore"
        )
    except av.FFmpegError as error:
        raise InvalidAudioError(
            "the file could not be decoded: it is truncated, or is not audio in a format such as "
            "WAV, FLAC, Ogg, MP3, M4A, AMR or WebM"
        ) from error
    if not (container.streams.audio and container.streams.audio[0].codec_context):
        container.close()
        raise InvalidAudioError("the file holds no audio track that can be decoded")
    return container


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise InvalidAudioError(
            f"the file could not be decoded: it is damaged or truncated ({error.strerror})"
        ) from error
    except ValueError as error:
        raise InvalidAudioError("the file changes its rate or channels part of the way") from error


def _check_size(file: BinaryIO) -> None:
    """FFmpeg reads a WAV file that was cut short as if it were whole."""
    if not (size := file.seek(0, io.SEEK_END)):
        raise InvalidAudioError("the file is empty")
    file.seek(0)
    if header := re.match(rb"RIFF.{4}WAVE.*?data(.{4})", file.read(4096), re.DOTALL):
        declared, held = int.from_bytes(header[1], "little"), size - header.end()
        if held + header.end() < declared < _UNKNOWN_WAV_BYTES:
            raise _truncated(held / declared)


def _truncated(share: float) -> InvalidAudioError:
    return InvalidAudioError(
        f"the file is truncated: it holds {int(100 * share)}% of what its header says"
    )


def _recorded_rate(stream: av.AudioStream) -> int:
    """Opus always decodes at 48 kHz, which would make a telephone call's band look like a fault."""
    header = stream.codec_context.extradata or b""
    original = int.from_bytes(header[12:16], "little") if header.startswith(b"OpusHead") else 0
    return original if original in (8000, 12_000, 16_000, 24_000) else stream.sample_rate


class _Nameless:
    """Hides the name, so that the content decides the format and the extension does not."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.seek, self.tell = file.read, file.seek, file.tell
