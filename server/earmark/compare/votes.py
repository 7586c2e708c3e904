"""Listeners' votes: screening, and their means for each clip."""

from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean

from earmark.batch.tables import read_table
from earmark.compare.study import LISTENERS, Clip, Study, loosely
from earmark.errors import InvalidTableError

_REFERENCE_NAMES = {"reference", "ref", "hidden reference", "hidden_reference"}
_LEAST_FOR_REFERENCE = 90
_MISSES_TO_DROP = 2
_ROUNDING = 0.0051


def add_votes(study: Study, path: Path) -> None:
    votes = [
        (loosely(row.text("listener")), row.text("item"), study.system_of(row), score)
        for row in read_table(path, ["listener", "item", "score"])
        if (score := row.number("score")) is not None
    ]
    references = {clip.system for clip in study.clips if clip.is_hidden_reference}
    references |= {system for _, _, system, _ in votes if loosely(system) in _REFERENCE_NAMES}
    on_reference = [
        (listener, score) for listener, _, system, score in votes if system in references
    ]
    dropped: list[str] = []
    # The rule is MUSHRA's, and would drop everyone who voted from 1 to 5.
    if on_reference and max(score for *_, score in votes) > 10:
        misses = Counter(
            listener for listener, score in on_reference if score < _LEAST_FOR_REFERENCE
        )
        dropped = sorted(listener for listener, count in misses.items() if count >= _MISSES_TO_DROP)
        everyone = {listener for listener, *_ in votes}
        study.notes.append(
            f"Screening dropped {len(dropped)} of {len(everyone)} listeners for rating the hidden "
            f"reference under {_LEAST_FOR_REFERENCE} twice or more: {', '.join(dropped) or 'none'}."
        )
    else:
        study.notes.append(
            "Listeners were not screened, which needs a hidden reference rated from 0 to 100."
        )

    scores: defaultdict[str, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for listener, item, system, score in votes:
        if listener not in dropped:
            scores[item][system].append(score)
    if not scores:
        raise InvalidTableError(f"{path} has no votes left after screening")
    items: defaultdict[str, dict[str, Clip]] = defaultdict(dict)
    for clip in study.clips:
        items[clip.item][clip.system] = clip
    for name, by_system in scores.items():
        means = {system: fmean(values) for system, values in by_system.items()}
        clips = (
            items.get(name)
            or items.get(Path(name).with_suffix("").as_posix())
            or _with_ratings(items, means)
        )
        if not clips or not means.keys() & clips.keys():
            raise InvalidTableError(
                f"{path}: no clip matches the item {name!r} of {', '.join(means)}"
            )
        known = next(iter(clips.values()))
        for system, mean in means.items():
            if system not in clips:
                clips[system] = Clip(system, known.item, known.content, None)
                study.clips.append(clips[system])
            clips[system].values[LISTENERS] = mean


def _with_ratings(
    items: dict[str, dict[str, Clip]], means: dict[str, float]
) -> dict[str, Clip] | None:
    """An item that the votes name differently is known by its ratings in the manifest."""

    def matches(clips: dict[str, Clip]) -> bool:
        gaps = [
            abs(c.values[LISTENERS] - means[s])
            for s, c in clips.items()
            if s in means and LISTENERS in c.values
        ]
        return len(gaps) > 1 and max(gaps) <= _ROUNDING

    found = list(filter(matches, items.values()))
    return found[0] if len(found) == 1 else None
