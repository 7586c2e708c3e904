"""`earmark-export`: from folders of audio to a model. Every step resumes where it stopped."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from earmark.runtime.model import SHIPPED_MODEL
from earmark_export.data.corpus import Corpus, Split

app = typer.Typer(help=__doc__, no_args_is_help=True, add_completion=False)

Work = Annotated[Path, typer.Argument(help="Folder for clips, labels and checkpoints.")]
Workers = Annotated[int, typer.Option(min=1, help="Processes to run.")]
_CORES = os.cpu_count() or 1


def _folders(help: str) -> typer.models.OptionInfo:
    return typer.Option(exists=True, file_okay=False, help=f"{help} May be repeated.")


@app.command()
def degrade(
    work: Work,
    speech: Annotated[list[Path], _folders("Clean speech, with a subfolder per speaker.")],
    noise: Annotated[list[Path], _folders("Noise recordings.")],
    music: Annotated[list[Path] | None, _folders("Music without singing.")] = None,
    test_speech: Annotated[list[Path] | None, _folders("Speech for the test split alone.")] = None,
    train_shards: Annotated[int, typer.Option(help="About 3 minutes of audio each.")] = 400,
    test_shards: int = 16,
    workers: Workers = _CORES,
) -> None:
    """Simulate damaged calls."""
    from earmark_export.data import shards

    counts: dict[Split, int] = {"test": test_shards, "train": train_shards}
    for split, count in counts.items():
        corpus = Corpus.scan(split, speech, noise, music or (), test_speech or ())
        shards.degrade(work, corpus, split, count, workers)


@app.command()
def label(
    work: Work,
    workers: Workers = _CORES,
    cheap: Annotated[
        bool, typer.Option("--cheap", help="Only the cheap teachers: four times as fast.")
    ] = False,
) -> None:
    """Have the teachers score every clip that has no labels yet."""
    from earmark_export.data import labelling

    labelling.label(work, "test", workers)
    labelling.label(work, "train", workers, cheap)


Name = Annotated[str, typer.Option(help="The checkpoint's name in the work folder.")]


@app.command()
def train(
    work: Work,
    name: Name = "model",
    steps: int = 9000,
    preset: Literal["streaming", "paper"] = "streaming",
    front_end: Annotated[
        str | None, typer.Option(help="For the paper preset: a model on Hugging Face.")
    ] = None,
    order: Literal["chunk_first", "interleaved", "unconditioned"] = "chunk_first",
    whole_clips_only: Annotated[bool, typer.Option(help="The paper's baseline.")] = False,
    pairs: Annotated[int, typer.Option(help="Pairs of clips in a batch.")] = 8,
    learning_rate: float = 2.5e-3,
    threads: int = _CORES,
) -> None:
    """Train, or go on training. Shards labelled meanwhile join in."""
    import torch

    from earmark_export.nets.model import PRESETS
    from earmark_export.training import loop

    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    config = replace(PRESETS[preset], order=order, front_end=front_end or PRESETS[preset].front_end)
    loop.train(
        work, work / f"{name}.pt", config, loop.Plan(steps, pairs, learning_rate, whole_clips_only)
    )


@app.command()
def export(
    work: Work,
    name: Name = "model",
    model_name: Annotated[str, typer.Option(help="What the server calls it.")] = "earmark-custom",
) -> None:
    """Write a checkpoint as a folder of the same name, for `earmark serve --model`."""
    from earmark_export import export as exporter
    from earmark_export.training import checkpoint

    model, progress = checkpoint.load(work / f"{name}.pt")
    exporter.export(model, work / name, model_name)
    checkpoint.save(work / name / "checkpoint.pt", model, {"objective": progress["objective"]})
    typer.echo(f"Wrote {work / name}")


@app.command()
def evaluate(
    work: Work,
    model: Annotated[
        Path, typer.Option(help="An exported model.", show_default="the shipped one")
    ] = SHIPPED_MODEL,
    rated: Annotated[list[Path] | None, _folders("Clips with a ratings.csv.")] = None,
    compare: Annotated[list[Path] | None, _folders("An exported variant to tabulate.")] = None,
    output: Path = Path("accuracy.md"),
) -> None:
    """Write the accuracy report, with its figure beside it."""
    from earmark_export.report.write import write_report

    write_report(work, model, rated or (), compare or (), output)
    typer.echo(f"Wrote {output}")
