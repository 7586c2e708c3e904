"""Folders of speech, noise and music, split so that test clips share nothing with training."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import soundfile
from numpy.random import Generator

from earmark.audio import SAMPLE_RATE, resample
from earmark.audio.files import audio_files
from earmark_export.data.dsp import Signal

Split = Literal["train", "test", "calibration"]
"""Calibration clips are made from the training sources, but never trained on."""

_HOLD_OUT_ONE_IN = 8


@dataclass(frozen=True)
class Corpus:
    speech: list[tuple[str, list[list[Path]]]]
    """Each folder's name and its files by speaker. Folders are drawn equally often."""
    noise: list[Path]
    music: list[Path]

    @classmethod
    def scan(
        cls,
        split: Split,
        speech: Sequence[Path],
        noise: Sequence[Path],
        music: Sequence[Path] = (),
        test_speech: Sequence[Path] = (),
    ) -> "Corpus":
        split = "test" if split == "test" else "train"
        folders = [(root.name, _speakers(root, split)) for root in speech]
        if split == "test":
            folders += [(root.name, [audio_files(root)]) for root in test_speech]
        corpus = cls(
            [(name, speakers) for name, speakers in folders if speakers],
            _split_files(noise, split),
            _split_files(music, split),
        )
        if not corpus.speech or not corpus.noise:
            raise ValueError(
                f"the {split} split has no speech or no noise: "
                f"one speaker folder and one noise file in {_HOLD_OUT_ONE_IN} go to the test split"
            )
        return corpus

    @classmethod
    def of_noise(cls, split: Split, noise: Sequence[Path]) -> "Corpus":
        if not (files := _split_files(noise, split)):
            raise ValueError(f"none of the noise files falls in the {split} split")
        return cls([], files, [])


def read_excerpt(path: Path, rng: Generator, most_seconds: float) -> Signal:
    with soundfile.SoundFile(path) as file:
        frames = int(most_seconds * file.samplerate)
        file.seek(int(rng.integers(max(1, file.frames - frames))))
        audio = file.read(frames, dtype="float32", always_2d=True)[:, 0]
        return resample(audio, file.samplerate, SAMPLE_RATE)


def _split_of(name: str) -> Split:
    return "test" if zlib.crc32(name.encode()) % _HOLD_OUT_ONE_IN == 0 else "train"


def _split_files(roots: Sequence[Path], split: Split) -> list[Path]:
    return [path for root in roots for path in audio_files(root) if _split_of(path.stem) == split]


def _speakers(root: Path, split: Split) -> list[list[Path]]:
    """A subfolder is a speaker. Loose files have no known speaker, so they only ever train."""
    speakers: dict[str, list[Path]] = {}
    for path in audio_files(root):
        speaker = path.relative_to(root).parts[0] if path.parent != root else ""
        if (_split_of(speaker) if speaker else "train") == split:
            speakers.setdefault(speaker, []).append(path)
    return list(speakers.values())
