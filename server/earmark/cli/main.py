"""The commands. Each imports its heavy parts when run, so that the others start quickly."""

import os

# A process has one core, and NumPy's threads would only spin beside the model.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import inspect

import typer

from earmark.cli import accent, bench, compare, demo, metrics, score, serve, stream, traffic
from earmark.cli.common import plain_errors
from earmark.cli.environment import check_variables

_COMMANDS = (
    serve.serve,
    demo.demo,
    stream.stream,
    score.score,
    compare.compare,
    accent.accent,
    metrics.metrics,
    metrics.fetch,
    traffic.traffic,
    bench.bench,
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
# Without the command's name in the prefix: EARMARK_PORT, not EARMARK_SERVE_PORT.
for command in _COMMANDS:
    app.command(context_settings={"auto_envvar_prefix": "EARMARK"})(command)


@app.callback()
def main() -> None:
    """Speech quality scores for live calls."""
    options = (name for command in _COMMANDS for name in inspect.signature(command).parameters)
    with plain_errors():
        check_variables(os.environ, options)
