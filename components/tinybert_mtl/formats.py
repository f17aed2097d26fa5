"""The version that every stored format carries, and the check made when one is opened."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

FORMAT = 1


def check_format(stored: Mapping[str, Any], what: str) -> None:
    if stored.get("format") != FORMAT:
        raise ValueError(
            f"{what} is stored in format {stored.get('format')}, but this release of tinybert-mtl reads format "
            f"{FORMAT}. Upgrade tinybert-mtl."
        )


class Versioned:
    """For components: refuses a newer format before spaCy tries to read weights that it would misread."""

    name: str

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Any:
        check_format(json.loads(Path(path, "cfg").read_bytes()), f"The component '{self.name}'")
        return super().from_disk(path, exclude=exclude)  # type: ignore[misc]
