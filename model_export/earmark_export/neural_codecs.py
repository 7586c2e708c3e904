"""Neural codecs by name. `earmark compare` runs this as a program, and the simulator imports it."""

import sys
from functools import cache
from typing import Any

import soundfile

from earmark.audio import Samples, resample

_KBPS_PER_CODEBOOK = {"dac": 0.86, "mimi": 0.1375}


@cache
def _load(codec: str, model: str, device: str) -> Any:
    if codec == "snac":
        from snac import SNAC

        return SNAC.from_pretrained(model).eval().to(device)
    import transformers

    transformers.logging.disable_progress_bar()
    return transformers.AutoModel.from_pretrained(model).eval().to(device)


def round_trip(
    codec: str, model: str, kbps: float, audio: Samples, rate: int, device: str = "cpu"
) -> Samples:
    import torch

    network = _load(codec, model, device)
    native_rate = (network if codec == "snac" else network.config).sampling_rate
    wave = torch.from_numpy(resample(audio, rate, native_rate))[None, None].to(device)
    codebooks = round(kbps / _KBPS_PER_CODEBOOK.get(codec, 1))
    with torch.inference_mode(), torch.random.fork_rng([]):
        torch.manual_seed(0)  # SNAC's decoder adds noise
        if codec == "snac":
            decoded = network(wave)[0]
        else:
            options: dict[str, Any] = {
                "encodec": {"bandwidth": kbps},
                "dac": {"n_quantizers": codebooks},
                "mimi": {"num_quantizers": codebooks},
            }
            decoded = network(wave, **options[codec]).audio_values
    return resample(decoded.flatten().numpy(force=True), native_rate, rate)[: len(audio)]


def main(codec: str, model: str, kbps: str, *paths: str) -> None:
    """`paths` alternates between inputs and outputs."""
    for source, target in zip(paths[::2], paths[1::2], strict=True):
        audio, rate = soundfile.read(source, dtype="float32")
        try:
            decoded = round_trip(codec, model, float(kbps), audio, rate)
        except ModuleNotFoundError as error:
            sys.exit(f"{error.name} is missing: install Earmark with its `codecs` extra")
        except OSError as error:
            sys.exit(f"could not load {model}: {str(error).splitlines()[0]}")
        soundfile.write(target, decoded, rate, "FLOAT")


if __name__ == "__main__":
    main(*sys.argv[1:])
