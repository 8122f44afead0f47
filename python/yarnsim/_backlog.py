"""The open requests and the nodes that have room for them.

A node that was too full for a request is looked at again only once it has gained room.
"""

from __future__ import annotations

from bisect import bisect_right, insort
from collections.abc import Hashable, Iterator, Mapping
from operator import attrgetter

from ._state import Node, Request

by_order = attrgetter("order")
# The list of gains is cut once it is this much longer than the list of nodes.
_SPARE_GAINS = 256


class Shape:
    """Requests that fit in the same places."""

    def __init__(self, key: Hashable, sample: Request, gains: list[Node]) -> None:
        self.key = key
        self.sample = sample
        self.requests: dict[Request, None] = {}
        # In order; each had room when it was last looked at.
        self._nodes: list[Node] = []
        self._members: set[Node] = set()
        self._gains = gains
        self.gains_seen = 0

    def follow_gains(self) -> None:
        sample, members = self.sample, self._members
        for node in self._gains[self.gains_seen :]:
            if node not in members and sample.size.fits_in(node.free) and sample.allows(node):
                members.add(node)
                insort(self._nodes, node, key=by_order)
        self.gains_seen = len(self._gains)

    def node_after(self, last: Node | None) -> Node | None:
        """The first node with room that comes after another."""
        if self.gains_seen != len(self._gains):
            self.follow_gains()
        nodes = self._nodes
        index = 0 if last is None else bisect_right(nodes, last.order, key=by_order)
        while index < len(nodes):
            node = nodes[index]
            if node.is_open and self.sample.size.fits_in(node.free):
                return node
            self._members.remove(nodes.pop(index))
        return None

    def nodes(self) -> Iterator[Node]:
        node = self.node_after(None)
        while node is not None:
            yield node
            node = self.node_after(node)


class Backlog:
    def __init__(self, nodes: Mapping[str, Node]) -> None:
        self.shape_of: dict[Request, Shape] = {}
        """Of each open request, the oldest first."""
        self.wanted: dict[Shape, None] = {}
        """The shapes that have an open request."""
        self._shapes: dict[Hashable, Shape] = {}
        self._nodes = nodes
        # The nodes that may have gained room. It begins with all, for a new shape to read.
        self._gains: list[Node] = []

    def open(self, request: Request) -> None:
        places = (*request.hosts, None, *request.racks) if request.strict else None
        key = (request.size, request.partition, request.is_master, places)
        shape = self._shapes.get(key)
        if shape is None:
            shape = self._shapes[key] = Shape(key, request, self._gains)
        self.shape_of[request] = shape
        shape.requests[request] = self.wanted[shape] = None

    def close(self, request: Request) -> None:
        request.missing = 0
        del request.app.requests[request.number]
        shape = self.shape_of.pop(request)
        del shape.requests[request]
        if not shape.requests:
            del self.wanted[shape]

    def follow_gain(self, node: Node) -> None:
        self._gains.append(node)
        if len(self._gains) > 2 * len(self._nodes) + _SPARE_GAINS:
            self._cut_gains()

    def _cut_gains(self) -> None:
        self._shapes = {shape.key: shape for shape in self.wanted}
        for shape in self.wanted:
            shape.follow_gains()
            shape.gains_seen = len(self._nodes)
        self._gains[:] = self._nodes.values()
