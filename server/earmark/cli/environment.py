"""Refuses `EARMARK_*` variables that set nothing: a mistyped key would leave a server open."""

import difflib
from collections.abc import Collection, Iterable

from earmark.errors import InvalidParameterError

PREFIX = "EARMARK_"


def check_variables(names: Collection[str], options: Iterable[str]) -> None:
    known = {PREFIX + option.upper() for option in options}
    # Kubernetes describes each Service in variables, and one may be called earmark.
    services = [
        name.removesuffix("SERVICE_HOST") for name in names if name.endswith("_SERVICE_HOST")
    ]
    injected = tuple(service + part for service in services for part in ("SERVICE_", "PORT"))
    for name in sorted(set(names) - known):
        if name.upper().startswith(PREFIX) and not name.startswith(injected):
            close = difflib.get_close_matches(name.upper(), known, 1, 0.75)
            advice = f"did you mean {close[0]}?" if close else "rename or unset it"
            raise InvalidParameterError(f"{name} is not a setting; {advice}")
