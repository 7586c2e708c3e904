"""Scores arrays with an exported model."""

import io
from pathlib import Path

import soundfile

from earmark.audio import SAMPLE_RATE
from earmark.runtime.model import Model
from earmark.scoring.upload import score_now
from earmark_client.wire import FileChannel, Metrics, Moment
from earmark_export.data.dsp import Signal


class Scorer:
    def __init__(self, folder: Path) -> None:
        self.model = Model(folder, "cpu")

    def __call__(
        self, audio: Signal, rate: int = SAMPLE_RATE, subtype: str = "FLOAT"
    ) -> FileChannel:
        file = io.BytesIO()
        soundfile.write(file, audio, rate, subtype, format="WAV")
        return self.score_bytes(file.getvalue())

    def score_bytes(self, data: bytes) -> FileChannel:
        return score_now(self.model, io.BytesIO(data)).channels[0]


def moment_at(result: FileChannel, seconds: float) -> Moment | None:
    return next((moment for moment in result.timeline if moment.end == seconds), None)


def value(scores: Metrics | None, metric: str = "mos") -> float:
    return scores[metric] if scores else float("nan")
