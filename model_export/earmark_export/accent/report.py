"""The accent model's accuracy, scored as the server would."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from rich.progress import track
from scipy import stats

from earmark.accent import FRAME_SECONDS
from earmark.accent.assess import assess
from earmark.accent.expected import Expected, expect
from earmark.accent.model import AccentModel
from earmark.accent.moras import notation
from earmark.errors import TextMismatchError
from earmark.measures.dnsmos import P835
from earmark.runtime.model import SHIPPED_MODEL
from earmark_client.wire import AccentResult
from earmark_export.accent import real_speech, triples
from earmark_export.accent.sentences import error_rate
from earmark_export.accent.triples import Clip
from earmark_export.data.dsp import Signal
from earmark_export.report.scorer import Scorer, value
from earmark_export.report.tables import Table, share

Results = Sequence[AccentResult | None]
"""None where the audio was refused as not matching its text."""

_HEADER = ["Order accuracy", "Pearson", "Spearman", "Kendall", "Phrase precision", "Recall"]


def write_report(
    work: Path, folder: Path, others: Sequence[Path], real: Path | None, output: Path
) -> None:
    model, clips = AccentModel(folder), [c for triple in triples.load(work, "test") for c in triple]
    plain, varied = (_assess_all(model, clips, kind, _from_text) for kind in ("plain", "varied"))
    guessed = _assess_all(model, clips, "plain", _from_bare_moras)
    quality, dnsmos = Scorer(SHIPPED_MODEL), P835()
    rows: list[Sequence[object]] = [
        ["From text", *_row(clips, plain)],
        ["From text, in rooms, noise and telephone lines", *_row(clips, varied)],
        ["From moras without accent marks", *_agreement(clips, _scores(guessed)), "", ""],
        [
            f"`mos` of {quality.model.manifest.name}",
            *_peer(clips, lambda audio: value(quality(audio).scores)),
        ],
        ["DNSMOS overall", *_peer(clips, lambda audio: dnsmos(audio)[2])],
    ]
    title = f"On {len(clips) // 3} triples, of a speaker and sentences kept out of training"
    tables = [Table(title, ["", *_HEADER], rows), _fit_table(model, clips, plain, varied)]
    if others:
        variants = [
            [other.name, *_row(clips, _assess_all(AccentModel(other), clips, "varied", _from_text))]
            for other in others
        ]
        tables.append(
            Table("Variants, in rooms, noise and telephone lines", ["", *_HEADER], variants)
        )
    if real:
        tables.append(real_speech.table(model, real))
    heading = (
        f"# Accuracy of {model.info.name}\n\n"
        "Written by `earmark-export accent evaluate` for the model with SHA-256 "
        f"`{model.info.sha256[:16]}…`. The labels are synthetic, and no listeners were asked. "
        "Order accuracy is the share of triples scored strictly clean > low > high; "
        "chance is 0.167. Correlations are with `5 - 4 * error rate`.\n"
    )
    output.write_text("\n".join([heading, *(t.markdown() for t in tables)]), encoding="utf-8")


def _from_text(clip: Clip) -> Expected:
    return expect(str(clip["text"]))


def _from_bare_moras(clip: Clip) -> Expected:
    return expect(kana=notation(clip["phrases"]).replace("'", "").replace("/", ""))


def _assess_all(
    model: AccentModel, clips: Sequence[Clip], kind: str, expected: Callable[[Clip], Expected]
) -> Results:
    def attempt(clip: Clip) -> AccentResult | None:
        try:
            return assess(model, clip[kind].astype(np.float32), expected(clip))
        except TextMismatchError:
            return None

    return [attempt(clip) for clip in track(clips, "Scoring")]


def _scores(results: Results) -> Signal:
    return np.array([result.score if result else np.nan for result in results])


def _agreement(clips: Sequence[Clip], scores: Signal) -> list[str]:
    """A triple with a clip that was refused counts as out of order."""
    wanted = np.array([5 - 4 * error_rate(clip["phrases"], clip["changed"]) for clip in clips])
    ordered, known = (np.diff(scores.reshape(-1, 3)) < 0).all(1), np.isfinite(scores)
    measures = (stats.pearsonr, stats.spearmanr, stats.kendalltau)
    figures = [ordered.mean(), *(m(scores[known], wanted[known]).statistic for m in measures)]
    return [f"{figure:.3f}" for figure in figures]


def _row(clips: Sequence[Clip], results: Results) -> list[object]:
    flags = [
        (phrase.suspect, changed)
        for clip, result in zip(clips, results, strict=True)
        if result
        for phrase, changed in zip(result.phrases, clip["changed"], strict=True)
    ]
    said, true = np.array(flags).T
    hits = (said & true).sum()
    return [*_agreement(clips, _scores(results)), hits / said.sum(), hits / true.sum()]


def _peer(clips: Sequence[Clip], score: Callable[[Signal], float]) -> list[str]:
    scores = [score(clip["plain"].astype(np.float32)) for clip in track(clips, "Scoring")]
    return [*_agreement(clips, np.array(scores)), "", ""]


def _fit_table(model: AccentModel, clips: Sequence[Clip], plain: Results, varied: Results) -> Table:
    clean = clips[::3]
    swapped = [
        {**clip, "text": other["text"]}
        for clip, other in pairwise(clean)
        if clip["text"] != other["text"]
    ]
    rows = []
    for kind, results in (("plain", plain), ("varied", varied)):
        errors = [
            abs(phrase.start - FRAME_SECONDS * np.argmax(clip["moras"] >= first))
            for clip, result in zip(clips, results, strict=True)
            if result
            for phrase, first in zip(
                result.phrases,
                np.cumsum([0, *(len(p.moras) for p in result.phrases)]),
                strict=False,
            )
        ]
        rows.append(
            [
                "As spoken" if kind == "plain" else "In rooms, noise and telephone lines",
                *np.nanmean(_scores(results).reshape(-1, 3), axis=0),
                share(error < 0.05 for error in errors),
                share(result is None for result in results),
                share(r is None for r in _assess_all(model, swapped, kind, _from_text)),
            ]
        )
    header = ["", "Mean score, clean", "Low", "High", "Phrase starts within 40 ms"]
    header += ["Refused with its own text", "With another's"]
    return Table("Scores, timing and mismatched text", header, rows)
