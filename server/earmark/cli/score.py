"""`earmark score`: files, without a server."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from earmark.batch import job
from earmark.batch.inputs import collect
from earmark.batch.output import Csv, Format, JsonLines
from earmark.batch.runner import CORES, Record, Task
from earmark.cli.common import Device, Jobs, Json, MetricSeconds, ModelFolder, Weights, plain_errors
from earmark.cli.view import show_comparison, show_result
from earmark.errors import InvalidParameterError
from earmark.measures.catalogue import parse_names
from earmark.measures.measure import Measuring
from earmark.runtime.model import SHIPPED_MODEL


def score(
    inputs: Annotated[
        list[Path],
        typer.Argument(help="Audio files, folders, or CSV manifests with a `file` column."),
    ],
    metrics: Annotated[str, typer.Option(help="Published metrics to measure too, or `all`.")] = "",
    reference: Annotated[
        Path | None, typer.Option(exists=True, help="A file, or a folder with the same names.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv or .jsonl file to write or resume."),
    ] = None,
    as_json: Json = False,
    timeline: Annotated[
        bool, typer.Option("--timeline", help="JSON, with every interval.")
    ] = False,
    jobs: Jobs = CORES,
    device: Device = "auto",
    model: ModelFolder = SHIPPED_MODEL,
    weights: Weights = Measuring.weights,
    metric_seconds: MetricSeconds = Measuring.seconds,
) -> None:
    """Score audio files. A bad file is named, and the rest are still scored."""
    with plain_errors():
        task = Task(
            parse_names(metrics),
            Measuring(weights, metric_seconds, device),
            model,
            device,
            timeline,
            jobs,
        )
        files = collect(inputs, reference)
        if output:
            failures = job.run_into(output, _format(output, task), files, task)
        else:
            # On a terminal, the results themselves show the progress.
            progress = job.errors.is_terminal and not sys.stdout.isatty()
            failures = job.run(files, task, _print_json if as_json or timeline else _show, progress)
    raise SystemExit(1 if failures else 0)


def _format(output: Path, task: Task) -> Format:
    suffix = output.suffix.lower()
    if suffix == ".jsonl":
        return JsonLines()
    if suffix == ".csv" and not task.timeline:
        return Csv(task)
    raise InvalidParameterError(
        "--output must end in .csv or .jsonl, and in .jsonl with --timeline"
    )


def _print_json(record: Record) -> None:
    typer.echo(JsonLines().write(record).encode(), nl=False)


def _show(record: Record) -> None:
    for channel in record.channels:
        show_result(
            f"{record.file} [{channel.channel}]" if len(record.channels) > 1 else record.file,
            channel,
        )
    show_comparison(record)
