"""`earmark-export`: from folders of audio to a model. Every step resumes where it stopped."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from earmark.cli.common import ModelFolder
from earmark.runtime.model import SHIPPED_MODEL
from earmark_export.accent import cli as accent
from earmark_export.data.corpus import Corpus, Split
from earmark_export.options import CORES, Device, Name, Work, Workers, folders

app = typer.Typer(help=__doc__, no_args_is_help=True, add_completion=False)
app.add_typer(accent.app, name="accent")


@app.command()
def degrade(
    work: Work,
    speech: Annotated[list[Path], folders("Clean speech, with a subfolder per speaker.")],
    noise: Annotated[list[Path], folders("Noise recordings.")],
    music: Annotated[list[Path] | None, folders("Music without singing.")] = None,
    test_speech: Annotated[list[Path] | None, folders("Speech for the test split alone.")] = None,
    train_shards: Annotated[int, typer.Option(help="About 3 minutes of audio each.")] = 400,
    short_shards: Annotated[int, typer.Option(help="For training too, but of 2 s clips.")] = 0,
    test_shards: int = 16,
    calibration_shards: int = 24,
    workers: Workers = CORES,
) -> None:
    """Simulate damaged calls."""
    from earmark_export.data import shards

    counts: dict[Split, int] = {
        "test": test_shards,
        "calibration": calibration_shards,
        "train": train_shards,
    }
    for split, count in counts.items():
        corpus = Corpus.scan(split, speech, noise, music or (), test_speech or ())
        shards.degrade(work, corpus, split, count, workers, short_shards if split == "train" else 0)


@app.command()
def label(
    work: Work,
    workers: Workers = CORES,
    cheap: Annotated[bool, typer.Option("--cheap", help="Only the cheap teachers.")] = False,
    device: Device = "cpu",
) -> None:
    """Have the teachers score every clip that has no labels yet."""
    from earmark_export.data import labelling

    labelling.label(work, "test", workers, device)
    labelling.label(work, "calibration", workers, device)
    labelling.label(work, "train", workers, device, cheap)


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
    encoder_from: Annotated[
        Path | None, typer.Option(exists=True, help="A checkpoint whose encoder to use, frozen.")
    ] = None,
    pairs: Annotated[int, typer.Option(help="Pairs of clips in a batch.")] = 8,
    learning_rate: float = 2.5e-3,
    threads: int = CORES,
    device: Device = "cpu",
) -> None:
    """Train, or go on training. Shards labelled meanwhile join in."""
    import torch

    from earmark_export.nets.model import PRESETS
    from earmark_export.training import loop

    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    config = replace(PRESETS[preset], order=order, front_end=front_end or PRESETS[preset].front_end)
    plan = loop.Plan(steps, pairs, learning_rate, whole_clips_only, encoder_from, device)
    loop.train(work, work / f"{name}.pt", config, plan)


@app.command()
def export(
    work: Work,
    name: Name = "model",
    model_name: Annotated[str, typer.Option(help="What the server calls it.")] = "earmark-custom",
) -> None:
    """Write a checkpoint as a folder of the same name, for `earmark serve --model`."""
    from earmark_export import export as exporter
    from earmark_export.training import calibration, checkpoint

    model, progress = checkpoint.load(work / f"{name}.pt")
    calibration.calibrate(model, work)
    exporter.export(model, work / name, model_name)
    checkpoint.save(work / name / "checkpoint.pt", model, {"objective": progress["objective"]})
    typer.echo(f"Wrote {work / name}")


@app.command()
def evaluate(
    work: Work,
    model: ModelFolder = SHIPPED_MODEL,
    rated: Annotated[list[Path] | None, folders("Clips with a ratings.csv.")] = None,
    compare: Annotated[list[Path] | None, folders("An exported variant to tabulate.")] = None,
    output: Path = Path("accuracy.md"),
) -> None:
    """Write the accuracy report, with its figure beside it."""
    from earmark_export.report.write import write_report

    write_report(work, model, rated or (), compare or (), output)
    typer.echo(f"Wrote {output}")
