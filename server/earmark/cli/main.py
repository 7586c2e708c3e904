"""The commands. Each imports its heavy parts when run, so that the others start quickly."""

import os

# The model has its own thread, and NumPy's would only spin beside it.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import typer

from earmark.cli import bench, compare, demo, metrics, score, serve, stream, traffic

app = typer.Typer(
    help="Speech quality scores for live calls.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
# Without the command's name in the prefix: EARMARK_PORT, not EARMARK_SERVE_PORT.
for command in (
    serve.serve,
    demo.demo,
    stream.stream,
    score.score,
    compare.compare,
    metrics.metrics,
    metrics.fetch,
    traffic.traffic,
    bench.bench,
):
    app.command(context_settings={"auto_envvar_prefix": "EARMARK"})(command)
