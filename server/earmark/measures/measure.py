"""Adds measured metrics to a file's result. One that fails gives its reason, and the rest go on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from earmark.errors import UnmeasurableError
from earmark.measures import recordings
from earmark.measures.catalogue import FAMILY_OF
from earmark.measures.recordings import Files
from earmark.measures.weights import DEFAULT_FOLDER
from earmark.measures.workers import Worker
from earmark.runtime.model import DeviceChoice
from earmark_client.wire import FileResult


@dataclass(frozen=True)
class Measuring:
    weights: Path = DEFAULT_FOLDER
    seconds: float = 300
    """The time limit for one metric on one channel."""
    device: DeviceChoice = "cpu"


def measure(
    worker: Worker, result: FileResult, files: Files, names: Sequence[str], how: Measuring
) -> None:
    unaligned = None
    if any(FAMILY_OF[name].reference for name in names):
        try:
            result.alignment = worker.call(recordings.align, files, seconds=how.seconds)
        except UnmeasurableError as error:
            unaligned = str(error)

    for family in dict.fromkeys(FAMILY_OF[name] for name in names):
        wanted = [name for name in family.names if name in names]
        remedy = family.remedy(how.weights)
        for channel in result.channels:
            try:
                if family.reference and unaligned:
                    raise UnmeasurableError(unaligned)
                if remedy:
                    raise UnmeasurableError(f"not installed: {remedy}")
                arguments = (family.names[0], files, channel.channel, how.weights, how.device)
                values = worker.call(recordings.compute, *arguments, seconds=how.seconds)
            except UnmeasurableError as error:
                channel.unavailable |= dict.fromkeys(wanted, str(error))
                continue
            channel.measured |= {name: values[name] for name in wanted}
            offered = (
                result.alignment.sample_rate
                if family.reference and result.alignment
                else result.sample_rate
            )
            if family.rate and family.rate < offered:
                result.discarded_above_hz |= dict.fromkeys(wanted, family.rate // 2)
