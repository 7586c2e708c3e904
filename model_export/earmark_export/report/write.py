"""Assembles the report."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.progress import track

from earmark_export.report import held_out, listeners, paper, plots, probes
from earmark_export.report.scorer import Scorer
from earmark_export.report.tables import Table


def write_report(
    work: Path, model: Path, rated: Sequence[Path], others: Sequence[Path], output: Path
) -> None:
    scorer = Scorer(model)
    everything = held_out.score_test_split(work, scorer)
    clips = [clip for clip in everything if clip.labels]
    sources = [probes.at_nominal_level(clip.source) for clip in clips[::2]]
    sets = {folder.name: listeners.score_rated_set(folder, work, scorer) for folder in rated}

    tables = [listeners.listeners_table(name, rated_clips) for name, rated_clips in sets.items()]
    tables += [listeners.conditions_table(name, rated_clips) for name, rated_clips in sets.items()]
    tables += [held_out.teachers_table(clips), held_out.forecast_table("held-out clips", clips)]
    long_sets = {
        n: s for n, s in sets.items() if held_out.accuracy(s, "utterance", "plcmos", 4).pairs
    }
    tables += [
        held_out.forecast_table(name, rated_clips) for name, rated_clips in long_sets.items()
    ]
    tables.append(paper.paper_table(clips, long_sets))
    sections = [
        lambda: held_out.interval_table(clips),
        lambda: held_out.issues_table(clips),
        lambda: held_out.groups_table(clips),
        lambda: held_out.gate_table(everything),
        lambda: probes.clean_table(scorer, sources),
        lambda: probes.inaudible_table(scorer, [clip.audio for clip in clips[::4]] + sources[::4]),
        lambda: probes.burst_table(scorer, sources[::2]),
    ]
    tables += [section() for section in track(sections, "Measuring")]
    if others:
        tables.append(_comparison(work, {folder.name: Scorer(folder) for folder in others}, rated))

    figure = output.with_suffix(".png")
    plots.draw(figure, clips, sets)
    manifest = scorer.model.manifest
    heading = (
        f"# Accuracy of {manifest.name}\n\n"
        "Written by `earmark-export evaluate` for the model with SHA-256 "
        f"`{manifest.sha256[:16]}…`. Teachers' scores are model-labelled.\n\n"
        f"![Convergence, and agreement with listeners]({figure.name})\n"
    )
    output.write_text(
        "\n".join([heading, *(table.markdown() for table in tables)]), encoding="utf-8"
    )


def _comparison(work: Path, scorers: Mapping[str, Scorer], rated: Sequence[Path]) -> Table:
    rows = []
    for name, scorer in scorers.items():
        clips = [clip for clip in held_out.score_test_split(work, scorer) if clip.labels]
        rows.append(
            [
                name,
                *(held_out.accuracy(clips, "prefix", "plcmos", seconds) for seconds in (2, 4)),
                *(held_out.accuracy(clips, "utterance", "mos", seconds) for seconds in (2, 4)),
                *(
                    listeners.listener_pearson(listeners.score_rated_set(f, work, scorer))
                    for f in rated
                ),
            ]
        )
    header = [
        "Model",
        "PLCMOS `prefix`, 2 s",
        "4 s",
        "`mos` forecast, 2 s",
        "4 s",
        *(f.name for f in rated),
    ]
    return Table("Variants (MAE, Pearson; then Pearson with listeners)", header, rows)
