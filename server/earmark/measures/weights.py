"""Where the makers' weights are: in their packages, or in a folder of downloads."""

import importlib.util
from pathlib import Path

import httpx
from rich.progress import DownloadColumn, Progress

from earmark.errors import EarmarkError, UnmeasurableError

DEFAULT_FOLDER = Path.home() / ".cache" / "earmark"

_SCOREQ = "https://zenodo.org/records/15739280/files"
_UTMOS = "https://huggingface.co/spaces/sarulab-speech/UTMOS-demo/resolve/main"
# By metric: the file's name, and where its makers publish it.
DOWNLOADS = {
    "scoreq_nr": ("adapt_nr_telephone.onnx", _SCOREQ),
    "scoreq_ref": ("fixed_nmr_telephone.onnx", _SCOREQ),
    "utmos": ("epoch=3-step=7459.ckpt", _UTMOS),
}


def package_file(package: str, name: str) -> Path:
    """Without importing the package, which would pull in librosa or PyTorch."""
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise UnmeasurableError(f"the package {package} is not installed")
    return Path(spec.origin).parent / name


def downloaded_file(metric: str, folder: Path) -> Path:
    return folder / DOWNLOADS[metric][0]


def download(metric: str, folder: Path) -> Path:
    name, source = DOWNLOADS[metric]
    path, unfinished = folder / name, folder / f"{name}.part"
    if path.exists():
        return path
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with (
            httpx.stream("GET", f"{source}/{name}", follow_redirects=True, timeout=60) as response,
            Progress(*Progress.get_default_columns(), DownloadColumn()) as progress,
            unfinished.open("wb") as file,
        ):
            size = int(response.raise_for_status().headers.get("content-length", 0))
            task = progress.add_task(metric, total=size or None)
            for data in response.iter_bytes():
                progress.advance(task, file.write(data))
    except httpx.HTTPError as error:
        unfinished.unlink(missing_ok=True)
        raise EarmarkError(f"could not download {source}/{name}: {error}") from error
    return unfinished.replace(path)
