"""`earmark compare`."""

from pathlib import Path
from typing import Annotated

import typer

from earmark.batch.inputs import by_item
from earmark.batch.runner import CORES, Task
from earmark.cli.common import Jobs, MetricSeconds, Weights, plain_errors
from earmark.compare.study import Study
from earmark.errors import EarmarkError, InvalidParameterError
from earmark.measures.catalogue import describe_metrics, parse_names
from earmark.measures.measure import Measuring

Repeated = list[str] | None


def _table(help: str) -> typer.models.OptionInfo:
    return typer.Option(exists=True, dir_okay=False, help=help)


def compare(
    references: Annotated[
        Path,
        typer.Argument(exists=True, help="A folder of references, or a CSV manifest of all clips."),
    ],
    systems: Annotated[
        list[Path] | None,
        typer.Argument(exists=True, file_okay=False, help="A folder for each system."),
    ] = None,
    codec: Annotated[
        Repeated, typer.Option(help="A codec to run, such as opus:12 or mimi.")
    ] = None,
    command: Annotated[
        Repeated, typer.Option(help="NAME=COMMAND, with {input} and {output}.")
    ] = None,
    votes: Annotated[Path | None, _table("CSV: listener, item, system, score.")] = None,
    extra: Annotated[
        list[Path] | None, _table("CSV: system, item, and scores from elsewhere.")
    ] = None,
    kbps: Annotated[Repeated, typer.Option(help="SYSTEM=KBPS, for the plot.")] = None,
    metrics: Annotated[str, typer.Option(show_default="all that are installed")] = "",
    output: Annotated[
        Path, typer.Option("--output", "-o", file_okay=False, help="A folder to write or resume.")
    ] = Path("comparison"),
    jobs: Jobs = CORES,
    weights: Weights = Measuring.weights,
    metric_seconds: MetricSeconds = Measuring.seconds,
) -> None:
    """Rank systems against their references, and write an HTML report."""
    with plain_errors():
        try:
            from earmark.compare import gather, preparation, report
            from earmark.compare import systems as makers
            from earmark.compare.votes import add_votes
        except ModuleNotFoundError as error:
            raise EarmarkError(
                f"{error.name} is missing: install Earmark with its `metrics` extra"
            ) from error

        study = Study()
        to_make = [*map(makers.from_codec, codec or ()), *map(makers.from_command, command or ())]
        if references.is_dir() != bool(systems or to_make):
            raise InvalidParameterError(
                "give a manifest alone, or a folder of references "
                "with system folders, --codec or --command"
            )
        if not references.is_dir():
            study.add_manifest(references)
        for folder in systems or ():
            study.add_folder(folder.resolve().name, folder, by_item(references))
        if to_make:
            prepared = preparation.prepare_references(by_item(references), output / "references")
            for system in (*to_make, *makers.anchors()):
                study.add_folder(
                    system.name,
                    preparation.make_system(system, prepared, output / "systems"),
                    prepared,
                )
                study.kbps |= {system.name: system.kbps} if system.kbps else {}
        study.kbps |= dict(_bit_rate(text, study) for text in kbps or ())
        for table in extra or ():
            study.add_columns(table)
        if votes:
            add_votes(study, votes)

        names = parse_names(metrics) or [m.name for m in describe_metrics(weights) if m.available]
        task = Task(names, Measuring(weights, metric_seconds), jobs=jobs)
        failures = gather.gather(study, task, output / "results.jsonl")
        if ranking := report.write_report(study, output / "report.html"):
            typer.echo(f"By {ranking.measure}:")
            for place in ranking.places:
                tied = f"  (not told apart from {', '.join(place.tied_with)})" * bool(
                    place.tied_with
                )
                typer.echo(f"{place.mean.value:8.2f}  {place.system}{tied}")
        typer.echo(f"Wrote {output / 'report.html'}")
    raise SystemExit(1 if failures else 0)


def _bit_rate(text: str, study: Study) -> tuple[str, float]:
    system, _, number = text.rpartition("=")
    system = study.system_named(system)
    known = any(clip.system == system for clip in study.clips)
    if not known or not number.replace(".", "", 1).isdecimal() or not float(number):
        raise InvalidParameterError(
            f"--kbps takes SYSTEM=KBPS for one of the systems, not {text!r}"
        )
    return system, float(number)
