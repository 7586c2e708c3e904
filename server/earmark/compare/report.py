"""Analyses a study, and writes it as one self-contained page."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from earmark.batch.output import csv_line
from earmark.compare import plots
from earmark.compare.statistics import LEAST_ITEMS, Correlation, Ranking, correlate, direction, rank
from earmark.compare.study import LISTENERS, Clip, Study

_ALL = "All clips"
# Without listeners, the first of these that was measured leads the report.
_MOST_TRUSTED = (LISTENERS, "scoreq_ref", "pesq", "visqol_speech")
_TRUSTWORTHY_PEARSON = 0.7


def write_report(study: Study, path: Path) -> Ranking | None:
    """Returns the leading ranking."""
    found = dict.fromkeys(name for clip in study.clips for name in clip.values)
    measures = [
        *(name for name in _MOST_TRUSTED if name in found),
        *(name for name in found if name not in _MOST_TRUSTED),
    ]
    rankings = [ranking for measure in measures if (ranking := rank(study.clips, measure))]
    agreement = {
        group: correlations
        for group, clips in _groups(study.clips).items()
        if (correlations := _correlations(clips, measures))
    }
    systems = list(dict.fromkeys(clip.system for clip in study.clips))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("earmark.compare", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = environment.get_template("report.html").render(
        study=study,
        systems=systems,
        items=len({clip.item for clip in study.clips}),
        rankings=rankings,
        agreement=agreement,
        bands=_bands(study.clips),
        direction=direction,
        least_items=LEAST_ITEMS,
        trustworthy=_TRUSTWORTHY_PEARSON,
        bit_rate_plot=rankings
        and study.kbps
        and plots.against_bit_rate(rankings[0], study.kbps, systems),
        rating_plot=_ALL in agreement
        and plots.against_ratings(study.clips, agreement[_ALL], systems),
    )
    path.write_text(page, "utf-8", "backslashreplace")
    table = csv_line(["system", "item", "content", *measures]) + "".join(
        csv_line([c.system, c.item, c.content, *map(c.values.get, measures)]) for c in study.clips
    )
    path.with_name("scores.csv").write_text(table, "utf-8", "backslashreplace")
    return rankings[0] if rankings else None


def _correlations(clips: Sequence[Clip], measures: Sequence[str]) -> list[Correlation]:
    found = (correlate(clips, measure) for measure in measures if measure != LISTENERS)
    return sorted(filter(None, found), key=lambda correlation: -correlation.strength)


def _groups(clips: Sequence[Clip]) -> dict[str, list[Clip]]:
    """All clips, each kind of content, and those with and without the top of the band."""
    groups = {_ALL: [clip for clip in clips if clip.files and not clip.is_hidden_reference]}
    for clip in groups[_ALL]:
        if clip.content:
            groups.setdefault(f"Content: {clip.content}", []).append(clip)
        if clip.keeps_high_band is not None:
            groups.setdefault(
                f"Clips that {'keep' if clip.keeps_high_band else 'lose'} the band above 8 kHz", []
            ).append(clip)
    return {
        name: group
        for name, group in groups.items()
        if name == _ALL or len(group) < len(groups[_ALL])
    }


def _bands(clips: Sequence[Clip]) -> list[str]:
    """The systems that mostly lose the band above 8 kHz."""
    kept: dict[str, list[bool]] = {}
    for clip in clips:
        if clip.keeps_high_band is not None:
            kept.setdefault(clip.system, []).append(clip.keeps_high_band)
    return [system for system, flags in kept.items() if 2 * sum(flags) < len(flags)]
