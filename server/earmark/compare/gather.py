"""Scores every clip of a study, and notes what could not be measured or was not heard."""

from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from statistics import fmean

from scipy import signal

from earmark.audio.files import read_whole
from earmark.batch import job
from earmark.batch.output import JsonLines
from earmark.batch.runner import Record, Task, key_of
from earmark.compare.study import Study
from earmark.errors import EarmarkError
from earmark.measures.recordings import MAX_SECONDS

ESTIMATE = "earmark mos"

_HIGH_BAND_HZ = 8500  # clear of the roll-off of 16 kHz audio
_EMPTY_BAND_SHARE = 1e-6
_KEPT_SHARE = 0.02


def gather(study: Study, task: Task, results: Path) -> int:
    """Returns how many files failed."""
    clips = [
        (clip, clip.files) for clip in study.clips if clip.files and not clip.is_hidden_reference
    ]
    failures = job.run_into(
        results, JsonLines(), list(dict.fromkeys(files for _, files in clips)), task
    )
    with results.open(encoding="utf-8") as lines:
        records = {r.key: r for r in map(Record.model_validate_json, lines)}
    missing: defaultdict[str, Counter[str]] = defaultdict(Counter)
    discarded: dict[str, int] = {}
    high_band_share = cache(_high_band_share)
    for clip, files in clips:
        if (record := records.get(key_of(files))) is None:
            continue
        channels = [
            c.measured | ({ESTIMATE: c.scores["mos"]} if c.scores else {}) for c in record.channels
        ]
        for name in (ESTIMATE, *task.metrics):
            if values := [channel[name] for channel in channels if name in channel]:
                clip.values[name] = fmean(values)
        for name, reason in record.channels[0].unavailable.items():
            missing[reason][name] += 1
        discarded |= record.discarded_above_hz
        if files.reference and (offered := high_band_share(files.reference)) > _EMPTY_BAND_SHARE:
            clip.keeps_high_band = high_band_share(files.audio) > _KEPT_SHARE * offered

    if failures:
        study.notes.append(f"{failures} files could not be read, and are left out.")
    for reason, names in missing.items():
        study.notes.append(
            f"{', '.join(names)} is missing for {max(names.values())} clips: {reason}."
        )
    for hertz in sorted(set(discarded.values())):
        deaf = [
            ESTIMATE if name == "scores" else name
            for name, limit in discarded.items()
            if limit == hertz
        ]
        study.notes.append(
            f"The band above {hertz / 1000:g} kHz was discarded for {', '.join(deaf)}."
        )
    return failures


def _high_band_share(path: Path) -> float:
    try:
        audio, rate = read_whole(path, MAX_SECONDS)
    except EarmarkError:
        return 0.0
    hertz, power = signal.welch(audio, rate, nperseg=min(512, len(audio)), axis=0)
    return float(power[hertz > _HIGH_BAND_HZ].sum() / (power.sum() + 1e-30))
