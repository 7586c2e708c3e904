"""Every metric that can be measured: what it is, what it needs, and how to load it."""

import importlib.util
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from earmark.errors import InvalidParameterError
from earmark.measures.weights import DOWNLOADS, downloaded_file
from earmark_client.wire import MetricInfo

_EXTRA = "install Earmark with its `metrics` extra"
_REMEDIES = {"distillmos": "run `pip install --no-deps distillmos==0.9.1`"}
_MOS, _DECIBELS = (1.0, 5.0), (-100.0, 100.0)


@dataclass(frozen=True)
class Family:
    """Metrics that one computation gives."""

    names: tuple[str, ...]
    load: Callable[[Path], Callable[..., Any]]
    """From the folder of weights to a function of the audio and, if needed, the reference."""
    range: tuple[float, float | None] = _MOS
    rate: int | None = 16_000
    """What the audio is resampled to; none keeps its whole band."""
    reference: bool = True
    packages: tuple[str, ...] = ()
    higher_is_better: bool = True
    across_channels: bool = False
    most_seconds: int | None = None
    """For metrics whose memory or time grows with the square of the length."""
    load_on_cuda: Callable[[], Callable[..., Any]] | None = None

    def remedy(self, weights: Path) -> str | None:
        for package in self.packages:
            if importlib.util.find_spec(package) is None:
                return _REMEDIES.get(package, _EXTRA)
        if (name := self.names[0]) in DOWNLOADS and not downloaded_file(name, weights).exists():
            return f"run `earmark fetch {name}`, or put {DOWNLOADS[name][0]} in --weights"
        return None


def _module(name: str) -> ModuleType:
    """Imported in the worker that measures, and never in the server."""
    return importlib.import_module(f"earmark.measures.{name}")


def _ratio(name: str, function: str = "", **details: Any) -> Family:
    return Family(
        (name,),
        lambda _: getattr(_module("ratios"), function or name),
        **{"range": _DECIBELS, "rate": None, **details},
    )


def _perceptual(
    name: str, function: str, rate: int, package: str, range: tuple[float, float], **options: Any
) -> Family:
    def load(_: Path) -> Callable[..., Any]:
        return partial(getattr(_module("perceptual"), function), rate=rate, **options)

    return Family((name,), load, range, rate, packages=(package,))


def _downloaded(name: str, module: str, **details: Any) -> Family:
    def load(weights: Path) -> Callable[..., Any]:
        return getattr(_module(module), module.title())(downloaded_file(name, weights))

    return Family((name,), load, most_seconds=60, **details)


FAMILIES = (
    Family(
        ("dnsmos_sig", "dnsmos_bak", "dnsmos_ovrl"),
        lambda _: _module("dnsmos").P835(),
        reference=False,
        load_on_cuda=lambda: _module("dnsmos").P835("cuda"),
    ),
    Family(("dnsmos_p808",), lambda _: _module("dnsmos").P808(), reference=False),
    Family(("plcmos",), lambda _: _module("plcmos").Plcmos(), reference=False),
    Family(
        ("distillmos",),
        lambda _: _module("distillmos").DistillMos(),
        reference=False,
        packages=("distillmos",),
    ),
    _downloaded("utmos", "utmos", reference=False),
    _downloaded("scoreq_nr", "scoreq", reference=False),
    _downloaded("scoreq_ref", "scoreq", range=(0, 2), higher_is_better=False),
    _perceptual("pesq", "pesq", 16_000, "pesq", (1.0, 4.64)),
    _perceptual("pesq_nb", "pesq", 8_000, "pesq", (1.0, 4.55)),
    _perceptual("stoi", "stoi", 10_000, "pystoi", (0, 1)),
    _perceptual("estoi", "stoi", 10_000, "pystoi", (0, 1), extended=True),
    Family(
        ("visqol_speech",),
        lambda _: _module("perceptual").Visqol(16_000),
        packages=("visqol", "ai_edge_litert"),
        most_seconds=120,
    ),
    Family(
        ("visqol_audio",),
        lambda _: _module("perceptual").Visqol(48_000),
        rate=48_000,
        packages=("visqol",),
        most_seconds=120,
    ),
    Family(
        ("warpq",),
        lambda _: _module("warpq").warpq,
        (0, None),
        packages=("librosa", "webrtcvad"),
        higher_is_better=False,
        most_seconds=120,
    ),
    _ratio("snr"),
    _ratio("si_snr"),
    _ratio("c_si_snr"),
    _ratio("sdr", packages=("scipy",)),
    _ratio("si_sdr"),
    _ratio("sa_sdr", "si_sdr", across_channels=True),
    _ratio("stereo_image", range=(0, 1), higher_is_better=False, across_channels=True),
)
FAMILY_OF = {name: family for family in FAMILIES for name in family.names}


def describe_metrics(weights: Path) -> list[MetricInfo]:
    return [
        MetricInfo(
            name=name,
            range=family.range,
            higher_is_better=family.higher_is_better,
            needs_reference=family.reference,
            band_hz=family.rate and family.rate // 2,
            available=(remedy := family.remedy(weights)) is None,
            remedy=remedy,
        )
        for name, family in FAMILY_OF.items()
    ]


def parse_names(text: str) -> list[str]:
    """Comma-separated names, where `dnsmos` stands for its four and `all` for every one."""
    groups: dict[str, Iterable[str]] = {
        "all": FAMILY_OF,
        "dnsmos": [n for n in FAMILY_OF if n.startswith("dnsmos")],
    }
    words = [word.lower().replace("-", "_") for word in text.replace(",", " ").split()]
    names = [name for word in words for name in groups.get(word, [word])]
    for name in names:
        if name not in FAMILY_OF:
            raise InvalidParameterError(
                f"metrics: {name[:64]!r} cannot be measured; the names are {', '.join(FAMILY_OF)}"
            )
    return list(dict.fromkeys(names))
