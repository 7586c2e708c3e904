"""Agreement with the teachers and the damage record, on held-out speakers and noises."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earmark.scoring.readings import LOW_LEVEL_DBFS
from earmark_client.wire import FileChannel, Moment, Resolution
from earmark_export.data import BLOCKS_PER_SECOND, dsp, shards
from earmark_export.data.diagnosis import FAULTS, chunk_faults
from earmark_export.data.dsp import Signal
from earmark_export.metrics import METRICS, with_mos
from earmark_export.report.scorer import Scorer, moment_at, value
from earmark_export.report.tables import Agreement, Table, agreement, share

PREFIX_SECONDS = (2, 4, 6, 8)
FORECAST_METRICS = ("mos", "plcmos", "dnsmos_ovrl", "distillmos", "pesq")

Labels = dict[tuple[float, float], dict[str, float]]
"""Teachers' scores by span, in seconds. The whole clip comes last."""


@dataclass(frozen=True)
class Judged:
    result: FileChannel
    labels: Labels

    @property
    def whole(self) -> dict[str, float]:
        return next(reversed(self.labels.values()))

    def moments(
        self, resolution: Resolution, seconds: float | None = None
    ) -> Iterator[tuple[Moment, dict[str, float]]]:
        """Each labelled moment, with what that resolution should have said."""
        for end in [seconds] if seconds else {end for _, end in self.labels}:
            start = end - 2 if resolution == "chunk" else 0
            truth = self.whole if resolution == "utterance" else self.labels.get((start, end))
            if truth and (moment := moment_at(self.result, end)):
                yield moment, truth


@dataclass(frozen=True)
class TestClip(Judged):
    audio: Signal
    source: Signal
    speech: Signal
    tracks: Signal
    folder: str
    damages: list[str]

    def level(self, blocks: slice = slice(None)) -> float:
        return 20 * np.log10(dsp.rms(dsp.block_rms(self.audio)[blocks][self.speech[blocks]]))


def score_test_split(work: Path, scorer: Scorer) -> list[TestClip]:
    """Clips made to hold no speech have no labels."""
    scored = []
    for path in shards.clip_shards(work, "test"):
        clips, columns = dict(np.load(path)), with_mos(np.load(shards.labels_path(path)))
        for row, audio in enumerate(shards.to_float(clips["audio"])):
            spans = columns["spans"][row] / BLOCKS_PER_SECOND if clips["rated"][row] else []
            labels = {
                (start, end): {name: columns[name][row, n] for name in METRICS}
                for n, (start, end) in enumerate(spans)
            }
            damages = [entry["damage"] for entry in json.loads(clips["log"][row])]
            source = shards.to_float(clips["source"][row])
            scored.append(
                TestClip(
                    scorer(audio),
                    labels,
                    audio,
                    source,
                    clips["speech"][row],
                    clips["tracks"][row],
                    clips["folder"][row],
                    damages,
                )
            )
    return scored


def accuracy(
    clips: Sequence[Judged], resolution: Resolution, metric: str, seconds: float | None = None
) -> Agreement:
    moments = (pair for clip in clips for pair in clip.moments(resolution, seconds))
    return agreement(
        (value(getattr(moment, resolution), metric), truth[metric]) for moment, truth in moments
    )


def final_accuracy(clips: Sequence[Judged], metric: str) -> Agreement:
    return agreement((value(clip.result.scores, metric), clip.whole[metric]) for clip in clips)


def teachers_table(clips: Sequence[TestClip]) -> Table:
    rows = [
        [
            f"`{m}`",
            final_accuracy(clips, m),
            accuracy(clips, "prefix", m),
            accuracy(clips, "chunk", m),
        ]
        for m in METRICS
    ]
    title = f"Against the teachers, on {len(clips)} held-out clips (MAE, Pearson)"
    return Table(title, ["Metric", "Final `prefix`", "`prefix` every 2 s", "`chunk`"], rows)


def forecast_table(title: str, clips: Sequence[Judged]) -> Table:
    metrics = [m for m in FORECAST_METRICS if final_accuracy(clips, m).pairs]
    rows = [
        [f"`{m}`", *(accuracy(clips, "utterance", m, s) for s in PREFIX_SECONDS)] for m in metrics
    ]
    return Table(
        f"`utterance` against the whole clip, {title} (MAE, Pearson)",
        ["Metric", *(f"{s} s" for s in PREFIX_SECONDS)],
        rows,
    )


def interval_table(clips: Sequence[TestClip]) -> Table:
    def coverage(resolution: Resolution, seconds: float) -> str:
        moments = (pair for clip in clips for pair in clip.moments(resolution, seconds))
        found = np.array(
            [
                (*m.mos_interval[resolution], t["mos"])
                for m, t in moments
                if resolution in m.mos_interval
            ]
        ).reshape(-1, 3)
        low, high, truth = found[np.isfinite(found[:, 2])].T
        return (
            f"{np.mean((low <= truth) & (truth <= high)):.0%}, {np.mean(high - low):.2f}"
            if len(truth)
            else ""
        )

    resolutions: tuple[Resolution, ...] = ("chunk", "prefix", "utterance")
    rows = [[f"`{r}`", *(coverage(r, s) for s in PREFIX_SECONDS)] for r in resolutions]
    return Table(
        "The 80% interval of `mos` (coverage, width)",
        ["Resolution", *(f"{s} s" for s in PREFIX_SECONDS)],
        rows,
    )


def issues_table(clips: Sequence[TestClip]) -> Table:
    outcomes: dict[str, list[tuple[bool, float]]] = {}
    for clip in clips:
        faults = chunk_faults(clip.tracks, clip.speech)
        for moment in clip.result.timeline[3::2]:
            end = round(moment.end * BLOCKS_PER_SECOND)
            truths = dict(zip(FAULTS, faults[end - 1], strict=True))
            if np.isnan(list(truths.values())).all():
                continue
            truths["low_bandwidth"] = truths.pop("below_wideband")
            del truths["below_narrowband"]
            truths["low_level"] = (
                clip.level(slice(end - 2 * BLOCKS_PER_SECOND, end)) < LOW_LEVEL_DBFS
            )
            for name, truth in truths.items():
                if np.isfinite(truth):
                    outcomes.setdefault(name, []).append((name in moment.issues, truth))
    rows = []
    for name, pairs in outcomes.items():
        said, true = np.array(pairs, bool).T
        hits = (said & true).sum()
        rows.append(
            [
                f"`{name}`",
                true.sum(),
                hits / said.sum(),
                hits / true.sum(),
                2 * hits / (said.sum() + true.sum()),
            ]
        )
    return Table(
        "Issues, per chunk, at audible strength",
        ["Issue", "Chunks with it", "Precision", "Recall", "F1"],
        rows,
    )


def groups_table(clips: Sequence[TestClip]) -> Table:
    groups: dict[str, Callable[[TestClip], bool]] = {
        "8 kHz": lambda clip: "telephone" in clip.damages,
        "16 kHz": lambda clip: "telephone" not in clip.damages,
        "under -36 dBFS": lambda clip: clip.level() < -36,
        "-36 to -24 dBFS": lambda clip: -36 <= clip.level() < -24,
        "over -24 dBFS": lambda clip: clip.level() >= -24,
    }
    members = {name: list(filter(belongs, clips)) for name, belongs in groups.items()}
    for clip in clips:
        members.setdefault(f"speech from `{clip.folder}`", []).append(clip)
    rows = [[name, len(group), final_accuracy(group, "mos")] for name, group in members.items()]
    return Table("Final `mos` by kind of clip", ["Clips", "Count", "MAE, Pearson"], rows)


def gate_table(clips: Sequence[TestClip]) -> Table:
    silent = [clip for clip in clips if not clip.speech.any()]
    spoken = [clip for clip in clips if clip.labels]
    rows = [
        ["Music, tones, noise or silence", share(clip.result.scores for clip in silent)],
        ["Speech", share(clip.result.scores for clip in spoken)],
    ]
    return Table("Clips that get a score", ["Content", "Scored"], rows)
