"""A teacher's outputs in the columns of its pupil."""

from collections.abc import Sequence

import numpy as np

from ..heads.base import Head


def as_lesson(rows: np.ndarray, names: Sequence[str], pupil: Head) -> np.ndarray:
    """Labels are matched without regard to case. Those that the teacher lacks stay unknown."""
    columns = {name.casefold(): i for i, name in enumerate(pupil.outputs)}
    if strange := [name for name in names if name.casefold() not in columns]:
        raise ValueError(
            f"The teacher of '{pupil.name}' has the outputs {strange[:10]}, which are not among {list(pupil.outputs)}. "
            f"For a checkpoint, say what each of its outputs means with `labels` under [teachers.{pupil.name}]."
        )
    lesson = np.full((len(rows), len(columns)), np.nan, dtype=np.float16)
    lesson[:, [columns[name.casefold()] for name in names]] = rows
    return lesson
