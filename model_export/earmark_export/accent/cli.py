"""The pitch accent model, from sentences and Open JTalk voices to a report."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from earmark.accent.model import SHIPPED_MODEL
from earmark.cli.common import ModelFolder
from earmark_export.data.corpus import Corpus
from earmark_export.options import CORES, Name, Work, Workers, folders

app = typer.Typer(help=__doc__, no_args_is_help=True)

Part = Literal["attention", "ranking", "frames", "speaker", "accent"]


@app.command()
def synthesise(
    work: Work,
    split: Literal["train", "test"],
    sentences: Annotated[Path, typer.Option(exists=True, help="Lines of `id:text,katakana`.")],
    voice: Annotated[list[Path], typer.Option(exists=True, help="An .htsvoice. May be repeated.")],
    noise: Annotated[list[Path], folders("Noise recordings.")],
    count: Annotated[int, typer.Option(help="Triples to make.")] = 2000,
    workers: Workers = CORES,
) -> None:
    """Speak sentences at the three severities. Give each split its own sentences and voices."""
    from earmark_export.accent import triples
    from earmark_export.accent.sentences import read_sentences

    noises = Corpus.of_noise(split, noise)
    triples.synthesise(work, split, read_sentences(sentences), voice, noises, count, workers)


@app.command()
def train_phones(
    work: Work,
    speechocean: Annotated[
        Path | None, typer.Option(exists=True, help="The speechocean762 corpus, for real voices.")
    ] = None,
    steps: int = 5000,
    threads: int = CORES,
) -> None:
    """Train the network that finds each mora in the audio, or go on training it."""
    import torch

    from earmark_export.accent import phone_training

    torch.set_num_threads(threads)
    phone_training.train(work, speechocean, steps)


@app.command()
def train(
    work: Work,
    name: Name = "model",
    steps: int = 6000,
    without: Annotated[Part | None, typer.Option(help="A part to leave out.")] = None,
    threads: int = CORES,
) -> None:
    """Train the network that judges the accents, or go on, and export both as a folder."""
    import torch

    from earmark_export.accent import export, judge_training

    torch.set_num_threads(threads)
    judge_training.train(work, work / f"{name}.pt", steps, without)
    export.export(work / "phones.pt", work / f"{name}.pt", work / name)
    typer.echo(f"Wrote {work / name}")


@app.command()
def evaluate(
    work: Work,
    model: ModelFolder = SHIPPED_MODEL,
    compare: Annotated[list[Path] | None, folders("An exported variant to tabulate.")] = None,
    real: Annotated[
        Path | None, typer.Option(exists=True, help="Recordings with a transcripts.csv.")
    ] = None,
    output: Path = Path("accent-accuracy.md"),
) -> None:
    """Write the accuracy report."""
    from earmark_export.accent.report import write_report

    write_report(work, model, compare or (), real, output)
    typer.echo(f"Wrote {output}")
