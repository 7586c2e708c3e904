"""What a model file needs beside it to be served."""

from pydantic import BaseModel


class Manifest(BaseModel):
    """The graph maps `audio`, `report_at` and `state` to `readings` and `next_state`."""

    name: str
    sha256: str
    sample_rate: int
    block: int
    """Samples in the unit of time: `audio` holds whole blocks, and `report_at` counts them."""
    chunk_seconds: float
    state_size: int
    metrics: list[str]
    columns: list[str]
    """Of `readings`, as `<group>.<name>`."""
    bins: dict[str, list[float]]

    def group(self, name: str) -> dict[str, int]:
        """A group's column numbers by name."""
        split = (column.partition(".") for column in self.columns)
        return {member: index for index, (group, _, member) in enumerate(split) if group == name}
