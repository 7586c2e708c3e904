"""A whole run: what is left to do, its progress, and the files that failed."""

from collections.abc import Callable, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from earmark.batch.output import Format, resume
from earmark.batch.runner import Record, Task, display_name, key_of, score_files
from earmark.errors import DeviceError, ModelError
from earmark.measures.recordings import Files

errors = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)


def run(
    all_files: Sequence[Files], task: Task, keep: Callable[[Record], object], progress: bool
) -> int:
    """Returns how many files failed."""
    failures = 0
    # Not redirected, or results printed meanwhile would follow the bar to standard error.
    with Progress(console=errors, disable=not progress, redirect_stdout=False) as bar:
        for files, outcome in bar.track(
            score_files(all_files, task), len(all_files), description="Scoring"
        ):
            if isinstance(outcome, Record):
                keep(outcome)
            elif isinstance(outcome, DeviceError | ModelError):
                raise outcome
            else:
                errors.print(f"earmark: {display_name(files.audio)}: {outcome}")
                failures += 1
    return failures


def run_into(path: Path, format: Format, all_files: Sequence[Files], task: Task) -> int:
    done = resume(path, format, {key_of(files): task.stamp(files) for files in all_files})
    left = [files for files in all_files if key_of(files) not in done]
    if len(left) < len(all_files):
        errors.print(
            f"{len(all_files) - len(left)} of {len(all_files)} files are already in {path}"
        )
    # Unbuffered, so that a file's rows are written together.
    with path.open("ab", buffering=0) as file:
        return run(left, task, lambda record: file.write(format.write(record).encode()), bool(left))
