"""The metrics that the model learns, and the blend of teachers behind the headline."""

from collections.abc import Mapping

from earmark_export.data.dsp import Signal

METRICS = (
    "mos",
    "dnsmos_sig",
    "dnsmos_bak",
    "dnsmos_ovrl",
    "dnsmos_p808",
    "plcmos",
    "distillmos",
    "pesq",
    "stoi",
    "si_snr",
)
RESOLUTIONS = ("chunk", "prefix", "utterance")

MOS_BLEND = {"distillmos_unpadded": 0.4, "plcmos": 0.2, "dnsmos_p808": 0.2, "pesq": 0.2}


def with_mos(scores: Mapping[str, Signal]) -> dict[str, Signal]:
    blend = [weight * scores[name] for name, weight in MOS_BLEND.items()]
    return {**scores, "mos": sum(blend[1:], blend[0]).clip(1, 5)}
