"""`earmark metrics` and `earmark fetch`."""

from typing import Annotated

import typer

from earmark.cli.common import Weights, plain_errors
from earmark.errors import InvalidParameterError
from earmark.measures.catalogue import describe_metrics
from earmark.measures.weights import DEFAULT_FOLDER, DOWNLOADS, download


def metrics(weights: Weights = DEFAULT_FOLDER) -> None:
    """List the published metrics that can be measured."""
    typer.echo(f"{'metric':15}{'range':13}{'better':8}{'reference':11}state")
    for metric in describe_metrics(weights):
        low, high = metric.range
        span = f"{low:g} and up" if high is None else f"{low:g} to {high:g}"
        better, needs = (
            "higher" if metric.higher_is_better else "lower",
            "needed" if metric.needs_reference else "no",
        )
        typer.echo(f"{metric.name:15}{span:13}{better:8}{needs:11}{metric.remedy or 'ready'}")


def fetch(
    names: Annotated[list[str], typer.Argument(help=f"Any of {', '.join(DOWNLOADS)}.")],
    weights: Weights = DEFAULT_FOLDER,
) -> None:
    """Download a metric's weights from its makers."""
    with plain_errors():
        for name in names:
            if name not in DOWNLOADS:
                raise InvalidParameterError(f"{name} is not one of {', '.join(DOWNLOADS)}")
            typer.echo(download(name, weights))
