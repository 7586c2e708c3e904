"""Agreement with listeners, beside that of the teachers, on rated sets."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from rich.progress import track

from earmark.audio import SAMPLE_RATE, resample
from earmark.batch.tables import read_table
from earmark_export.metrics import METRICS
from earmark_export.report.held_out import Judged, final_accuracy
from earmark_export.report.scorer import Scorer, value
from earmark_export.report.tables import Table, agreement
from earmark_export.teachers.base import Recordings

_PEERS = ("distillmos", "dnsmos_p808", "plcmos", "dnsmos_ovrl")


@dataclass(frozen=True)
class RatedClip(Judged):
    rating: float
    kind: str


def score_rated_set(folder: Path, work: Path, scorer: Scorer) -> list[RatedClip]:
    """`ratings.csv` has `file`, `condition`, and `mos` or `mushra`. References are left out."""
    table = read_table(folder / "ratings.csv", ["file", "condition"])
    rows = {row.text("file"): row for row in table if row.get("file") != row.get("reference")}
    teachers, clips = _teacher_scores(folder, list(rows), work), []
    for name, row in rows.items():
        if (rating := row.number("mos" if "mos" in row.cells else "mushra")) is None:
            raise row.error("it has no mos or mushra")
        result = scorer.score_bytes(row.path("file").read_bytes())
        labels = {(0.0, result.timeline[-1].end): teachers[name]}
        kind = re.sub(r"_\d+$", "", row.text("condition"))
        clips.append(RatedClip(result, labels, rating, kind))
    return clips


def _teacher_scores(folder: Path, names: Sequence[str], work: Path) -> dict[str, dict[str, float]]:
    from earmark_export.data.labelling import shared_panel

    cache = work / f"teachers-{folder.name}.json"
    known = json.loads(cache.read_text()) if cache.exists() else {}
    for name in track([name for name in names if name not in known], f"Labelling {folder.name}"):
        audio, rate = soundfile.read(folder / name, dtype="float32")
        audio = resample(audio, rate, SAMPLE_RATE)
        scores = shared_panel().rate(Recordings(audio[None]), [(0, len(audio))])
        known[name] = {
            metric: scores[metric].item() if metric in scores else np.nan for metric in METRICS
        }
        cache.write_text(json.dumps(known))
    return known


def listener_pearson(clips: Sequence[RatedClip]) -> float:
    return agreement((value(clip.result.scores), clip.rating) for clip in clips).pearson


def listeners_table(name: str, clips: Sequence[RatedClip]) -> Table:
    low, high = np.percentile(_resampled_pearsons(clips), [2.5, 97.5])
    rows = [["Earmark `mos`", f"{listener_pearson(clips):.3f} (95%: {low:.2f} to {high:.2f})", ""]]
    for peer in _PEERS:
        pearson = agreement((clip.whole[peer], clip.rating) for clip in clips).pearson
        rows.append(
            [f"`{peer}`, as run for labelling", f"{pearson:.3f}", str(final_accuracy(clips, peer))]
        )
    header = ["Metric", "Pearson with listeners", "Our estimate of it (MAE, Pearson)"]
    return Table(f"Listeners on {name}, {len(clips)} clips", header, rows)


def conditions_table(name: str, clips: Sequence[RatedClip]) -> Table:
    rows = []
    for kind in sorted({clip.kind for clip in clips}):
        group = sorted((clip for clip in clips if clip.kind == kind), key=lambda clip: clip.rating)
        worse = group[: len(group) // 2]
        named = Counter(issue for clip in worse for issue in clip.result.issues)
        issues = ", ".join(
            f"`{issue}` {count / len(worse):.0%}" for issue, count in named.most_common(3)
        )
        rows.append([kind, len(group), listener_pearson(group), issues])
    return Table(
        f"Conditions of {name}",
        ["Condition", "Clips", "Pearson", "Issues named in its worse half"],
        rows,
    )


def _resampled_pearsons(clips: Sequence[RatedClip]) -> list[float]:
    draws = np.random.default_rng(0).integers(len(clips), size=(500, len(clips)))
    return [listener_pearson([clips[index] for index in draw]) for draw in draws]
