"""The cluster as a policy sees it, and what a policy can do to it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from heapq import merge
from itertools import islice
from types import MappingProxyType

from ._backlog import by_order
from ._books import Books
from ._messages import Decisions, Hello, Placement
from ._size import Size
from ._state import App, Container, Node, Request


class Cluster:
    """A placement counts at once. A preemption or a kill shows in the next call."""

    def __init__(self, hello: Hello, books: Books, counters: Sequence[str]) -> None:
        self.now_ms = 0
        self.seed = hello.seed
        self.impl = hello.impl
        """`naive` or `incremental`, for a policy that has both forms."""
        self.settings: Mapping[str, str] = hello.settings
        """The properties under `yarnsim.external.`."""
        self.nodes: Mapping[str, Node] = MappingProxyType(books.nodes)
        self.apps: Mapping[str, App] = MappingProxyType(books.apps)
        """The live apps, the oldest first."""
        self.containers: Mapping[int, Container] = MappingProxyType(books.containers)
        """The running containers, the oldest first."""
        self._books = books
        self._backlog = books.backlog
        self._counters = counters
        self._decisions = Decisions()
        self._is_up_to_date = False

    @property
    def total(self) -> Size:
        return self._books.total

    @property
    def usage(self) -> Size:
        """What the running containers hold."""
        return self._books.usage

    @property
    def waiting(self) -> list[Request]:
        """The open requests, the oldest first, in a new list."""
        return list(self._backlog.shape_of)

    def nodes_with_room(self, request: Request) -> Iterator[Node]:
        """The nodes that an open request allows and that have room for it, in order."""
        shape = self._backlog.shape_of.get(request)
        return iter(()) if shape is None else shape.nodes()

    def first_fit(self, request: Request) -> list[tuple[Node, int]]:
        """As many of its containers as fit, node by node. A gang gets all or none."""
        found, left = [], request.missing
        for node in self.nodes_with_room(request):
            count = min(left, request.size.times_in(node.free))
            found.append((node, count))
            left -= count
            if not left:
                return found
        return [] if request.is_gang else found

    def is_over_master_limit(self, request: Request) -> bool:
        """Whether it is a master with which all masters would hold over half the cluster.

        Masters that fill the cluster leave no room for their tasks. The first is never over.
        """
        if not request.is_master:
            return False
        held = self._books.master_usage
        return held != Size() and not ((held + request.size) * 2).fits_in(self.total)

    def startable(self, limit: int | None = None) -> list[Request]:
        """The open requests that have room and are within that limit, the oldest first."""
        shapes = []
        for shape in self._backlog.wanted:
            sample = shape.sample
            if sample.is_master and self.is_over_master_limit(sample):
                continue
            if shape.node_after(None):
                shapes.append(shape.requests)
        if not shapes:
            return []
        requests: Iterator[Request]
        if len(shapes) == len(self._backlog.wanted):
            requests = iter(self._backlog.shape_of)
        else:
            requests = iter(shapes[0]) if len(shapes) == 1 else merge(*shapes, key=by_order)
        return list(islice((r for r in requests if not r.is_gang or self.first_fit(r)), limit))

    def place(self, request: Request, node: Node, count: int = 1) -> list[Container]:
        """Starts containers on any node."""
        if not self._is_up_to_date:
            raise RuntimeError("only `decide` and `heartbeat` can place containers")
        if not 0 <= count <= request.missing:
            raise ValueError(f"{request.app.name}'s request misses {request.missing}, not {count}")
        taken = request.size if count == 1 else request.size * count
        if not count:
            return []
        if not (node.is_open and taken.fits_in(node.free)):
            room = node.free if node.is_open else "no room, as it is draining or gone"
            raise ValueError(f"{taken} does not fit on {node.name}, which has {room}")
        self._decisions.place.append(Placement(request.app.name, request.number, node.name, count))
        return self._books.start(request, node, count, taken, self.now_ms)

    def place_all(self, placements: Sequence[tuple[Request, Node]]) -> list[Container]:
        """Starts a container for each pair if all of them fit together, and otherwise none."""
        taken: dict[Node, Size] = {}
        for request, node in placements:
            taken[node] = taken.get(node, Size()) + request.size
        if not all(node.is_open and size.fits_in(node.free) for node, size in taken.items()):
            return []
        return [self.place(request, node)[0] for request, node in placements]

    def fill(self, request: Request) -> list[Container]:
        """Starts what `first_fit` finds."""
        found = self.first_fit(request)
        return [one for node, count in found for one in self.place(request, node, count)]

    def preempt(self, container: Container) -> None:
        """Takes a container away. Its room may come back only at its node's next heartbeat."""
        self._decisions.preempt.append(container.number)

    def kill(self, app: App) -> None:
        """Ends an app, as one whose lifetime is over."""
        self._decisions.kill.append(app.name)

    def wake_at(self, time_ms: float) -> None:
        """Asks for a call of `decide` at this time, or as soon as can be if it has come."""
        self._decisions.timers_ms.append(max(0, math.ceil(time_ms)))

    def count(self, counter: str, amount: int = 1) -> None:
        """Adds to one of the policy's `counters`."""
        if counter not in self._counters:
            raise ValueError(f"{counter!r} is not among the policy's `counters`")
        work = self._decisions.work = self._decisions.work or [0] * len(self._counters)
        work[self._counters.index(counter)] += amount

    def _take_decisions(self, question: int) -> Decisions:
        decisions, self._decisions = self._decisions, Decisions()
        decisions.id, self._is_up_to_date = question, False
        return decisions
