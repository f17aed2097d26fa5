"""Several engines as one, with their vectors side by side."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, Self

import numpy as np
import srsly
from spacy.tokens import Doc

from .engine import Channel, Engine, Reading


class JoinedEngine(Engine):
    def __init__(self, members: Sequence[Engine]) -> None:
        super().__init__()
        self._members = members

    def initialize(self, lexicon: Any = None) -> None:
        for member in self._members:
            member.initialize()
        self.width = sum(member.width for member in self._members)
        self.backbone = " + ".join(member.backbone for member in self._members)

    def speed_up(self, gpu: int) -> None:
        for member in self._members:
            member.speed_up(gpu)

    def submit(self, docs: Sequence[Doc], channels: Collection[Channel]) -> Callable[[], Reading]:
        """LiteMuL has no summary, and none of its heads asks for one, so it gives zeros."""
        waits = [member.submit(docs, ["tokens"] if member.thinc_network else channels) for member in self._members]

        def wait() -> Reading:
            readings = [
                {"summary": list(np.zeros((len(docs), 1, member.width), dtype=np.float32)), **wait_for_member()}
                for member, wait_for_member in zip(self._members, waits, strict=True)
            ]
            return {
                channel: [np.hstack(parts) for parts in zip(*(own[channel] for own in readings), strict=True)]
                for channel in channels
            }

        return wait

    def to_bytes(self) -> bytes:
        return srsly.msgpack_dumps([member.to_bytes() for member in self._members])

    def from_bytes(self, data: bytes) -> Self:
        for member, stored in zip(self._members, srsly.msgpack_loads(data), strict=True):
            member.from_bytes(stored)
        self.initialize()
        return self
