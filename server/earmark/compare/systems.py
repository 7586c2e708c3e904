"""Systems that Earmark runs itself. Each turns mono 48 kHz files into decoded files."""

import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import soundfile
from scipy import signal

from earmark.batch.runner import CORES
from earmark.errors import EarmarkError, InvalidParameterError

Pairs = Sequence[tuple[Path, Path]]

# Encoder options, extension and usual kbit/s. Those without {kbps} have only that rate.
FFMPEG = {
    "opus": ("-c:a libopus -b:a {kbps}k", "opus", 16.0),
    "mp3": ("-c:a libmp3lame -b:a {kbps}k", "mp3", 64.0),
    "aac": ("-c:a aac -b:a {kbps}k", "m4a", 48.0),
    "vorbis": ("-c:a libvorbis -b:a {kbps}k", "ogg", 64.0),
    "speex": ("-ar 16000 -c:a libspeex -b:a {kbps}k", "spx", 12.8),
    "g711": ("-ar 8000 -c:a pcm_mulaw", "wav", 64.0),
    "g722": ("-ar 16000 -c:a g722", "wav", 64.0),
    "g726": ("-ar 8000 -c:a g726 -b:a {kbps}k", "wav", 32.0),
    "gsm": ("-ar 8000 -c:a libgsm", "gsm", 13.2),
    "codec2": ("-ar 8000 -c:a libcodec2 -mode 3200", "c2", 3.2),
}
# The model on Hugging Face, the paper's kbit/s, and those that it offers.
NEURAL = {
    "encodec": ("facebook/encodec_24khz", 6.0, [1.5, 3, 6, 12, 24]),
    "dac": ("descript/dac_44khz", 7.74, [round(0.86 * n, 2) for n in range(1, 10)]),
    "mimi": ("kyutai/mimi", 4.4, [round(0.1375 * n, 2) for n in range(1, 33)]),
    "snac": ("hubertsiuzdak/snac_44khz", 2.6, [2.6]),
}


@dataclass(frozen=True)
class System:
    name: str
    recipe: str
    """When this changes, the audio is made again."""
    run: Callable[[Pairs], None]
    kbps: float | None = None


def from_command(text: str) -> System:
    name, _, command = text.partition("=")
    if not name or "{input}" not in command or "{output}" not in command:
        raise InvalidParameterError(
            "--command takes NAME=COMMAND, with {input} and {output} in the command"
        )
    return System(name, command, partial(_run_command, command))


def from_codec(text: str) -> System:
    """`NAME`, `NAME:KBPS`, and for a neural codec `@MODEL` after either."""
    found = re.fullmatch(r"(\w+)(?::(\d+(?:\.\d+)?)k?)?(?:@(.+))?", text)
    if not found or found[1].lower() not in FFMPEG | NEURAL:
        raise InvalidParameterError(
            f"--codec takes NAME[:KBPS], with one of {', '.join([*FFMPEG, *NEURAL])}"
        )
    name = found[1].lower()
    if name in FFMPEG:
        options, extension, usual = FFMPEG[name]
        kbps = _offered(name, float(found[2] or usual), None if "{kbps}" in options else [usual])
        coded = f"{{scratch}}/coded.{extension}"
        ffmpeg = "ffmpeg -nostdin -v error -i"
        encode = f"{ffmpeg} {{input}} {options.format(kbps=kbps)} {coded}"
        command = f"{encode} && {ffmpeg} {coded} -c:a pcm_f32le {{output}}"
        return System(f"{name} {kbps:g}", command, partial(_run_command, command), kbps)
    model, usual, rates = NEURAL[name]
    kbps = _offered(name, float(found[2] or usual), rates)
    arguments = [name, found[3] or model, str(kbps)]
    return System(f"{name} {kbps:g}", " ".join(arguments), partial(_run_neural, arguments), kbps)


def anchors() -> list[System]:
    return [
        System(f"anchor {hz / 1000:g} kHz", str(hz), partial(_low_pass, hz)) for hz in (3500, 7000)
    ]


def _offered(name: str, kbps: float, rates: Sequence[float] | None) -> float:
    if rates is None:
        return kbps
    nearest = min(rates, key=lambda rate: abs(rate - kbps))
    if abs(nearest - kbps) > 0.03 * nearest:
        raise InvalidParameterError(
            f"{name} does not offer {kbps:g} kbit/s; the nearest is {nearest:g}"
        )
    return nearest


def _low_pass(hertz: int, pairs: Pairs) -> None:
    for source, target in pairs:
        audio, rate = soundfile.read(source)
        taps = signal.firwin(511, hertz + 200, fs=rate, window=("kaiser", 6))
        soundfile.write(target, signal.oaconvolve(audio, taps, "same"), rate, "FLOAT")


def _run_command(command: str, pairs: Pairs) -> None:
    def run(pair: tuple[Path, Path]) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            paths = {"input": pair[0], "output": pair[1], "scratch": scratch}
            line = re.sub(
                r"\{(input|output|scratch)\}", lambda m: shlex.quote(str(paths[m[1]])), command
            )
            _check(subprocess.run(line, shell=True, stdin=subprocess.DEVNULL, capture_output=True))

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(run, pairs))


def _run_neural(arguments: list[str], pairs: Pairs) -> None:
    """In a process of its own, which alone needs PyTorch."""
    paths = [str(path) for pair in pairs for path in pair]
    command = [sys.executable, "-m", "earmark_export.neural_codecs", *arguments, *paths]
    _check(subprocess.run(command, capture_output=True))


def _check(process: subprocess.CompletedProcess[bytes]) -> None:
    if process.returncode:
        complaint = process.stderr.decode(errors="replace").strip().splitlines()[-2:]
        raise EarmarkError(f"exit status {process.returncode}: {' '.join(complaint)}")
