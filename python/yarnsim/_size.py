"""Amounts of resources."""

from __future__ import annotations

from collections.abc import Mapping

import msgspec

# More containers than any request asks for.
_ANY_NUMBER = 2**32 - 1


class Size(msgspec.Struct, frozen=True, gc=False):
    """Memory, vcores and any further types. Sizes add, subtract, and multiply by a count."""

    memory_mb: int = 0
    vcores: int = 0
    others: tuple[tuple[str, int], ...] = ()
    """The further types of which there is some, by name."""

    @staticmethod
    def of(amounts: Mapping[str, int]) -> Size:
        """From amounts by name, which include `memory_mb` and `vcores`."""
        if len(amounts) == 2:
            return Size(amounts["memory_mb"], amounts["vcores"])
        others = dict(amounts)
        return Size(others.pop("memory_mb"), others.pop("vcores"), _listed(others))

    def amounts(self) -> dict[str, int]:
        return {"memory_mb": self.memory_mb, "vcores": self.vcores, **dict(self.others)}

    def fits_in(self, room: Size) -> bool:
        if self.memory_mb > room.memory_mb or self.vcores > room.vcores:
            return False
        if self.others or room.others:
            return all(left > 0 for _, left in (room - self).others)
        return True

    def times_in(self, room: Size) -> int:
        """How many containers of this size fit in some room."""
        if not self.fits_in(room):
            return 0
        count = room.memory_mb // self.memory_mb if self.memory_mb else _ANY_NUMBER
        if self.vcores:
            count = min(count, room.vcores // self.vcores)
        for name, amount in self.others:
            count = min(count, dict(room.others)[name] // amount)
        return count

    def __add__(self, other: Size) -> Size:
        others = self._others_plus(other, 1) if other.others else self.others
        return Size(self.memory_mb + other.memory_mb, self.vcores + other.vcores, others)

    def __sub__(self, other: Size) -> Size:
        others = self._others_plus(other, -1) if other.others else self.others
        return Size(self.memory_mb - other.memory_mb, self.vcores - other.vcores, others)

    def __mul__(self, count: int) -> Size:
        others = Size()._others_plus(self, count) if self.others else ()
        return Size(self.memory_mb * count, self.vcores * count, others)

    def _others_plus(self, other: Size, times: int) -> tuple[tuple[str, int], ...]:
        sums = dict(self.others)
        for name, amount in other.others:
            sums[name] = sums.get(name, 0) + times * amount
        return _listed(sums)


def _listed(amounts: Mapping[str, int]) -> tuple[tuple[str, int], ...]:
    return tuple(sorted(pair for pair in amounts.items() if pair[1]))
