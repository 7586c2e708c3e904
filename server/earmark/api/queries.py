"""Query strings, in which a parameter that means nothing is an error."""

from starlette.requests import HTTPConnection

from earmark.api.access import KEY_PARAMETERS
from earmark.errors import InvalidParameterError


def split_query(connection: HTTPConnection) -> tuple[dict[str, str], dict[str, str]]:
    """The tags, and the other parameters but for the key."""
    tags, others = {}, {}
    for name, value in connection.query_params.items():
        if len(set(connection.query_params.getlist(name))) > 1:
            raise InvalidParameterError(f"{name[:64]}: given twice, with different values")
        if name.startswith("tag."):
            tags[name.removeprefix("tag.")] = value
        elif name not in KEY_PARAMETERS:
            others[name] = value
    return tags, others


async def refuse_query(connection: HTTPConnection) -> None:
    for name in connection.query_params.keys() - set(KEY_PARAMETERS):
        raise InvalidParameterError(f"{name[:64]}: unknown parameter; this route takes no query")
