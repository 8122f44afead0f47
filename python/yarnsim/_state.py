"""What a policy reads: nodes, apps, stages, requests and containers.

The `Cluster` keeps them up to date. Each is equal only to itself, so it can be a key.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from ._size import Size


class Constraint(msgspec.Struct, frozen=True):
    """A condition on an attribute of a node: a `limit`, or else a list of `values`."""

    attribute: str
    values: tuple[str, ...] = ()
    negated: bool = False
    limit: int | None = None


@dataclass(eq=False)
class Node:
    name: str
    order: int
    """Counts from 0, in the order in which nodes first joined."""
    size: Size
    free: Size
    rack: str
    partition: str
    """Its node label; empty for none."""
    exclusive: bool
    mode: str
    outage_at_ms: int | None
    attributes: dict[str, list[str]]
    is_open: bool = True
    """False while it drains, and once it has gone."""
    containers: dict[int, Container] = field(default_factory=dict, repr=False)


@dataclass(eq=False)
class Stage:
    """Tasks of one size. Their true run times are known only to a clairvoyant policy."""

    count: int
    size: Size
    after: Sequence[int] = ()
    """The indexes of the stages that must end first."""
    gang: bool = False
    repeat: bool = False
    endless: bool = False
    """Its tasks run until the app ends."""
    estimate_ms: int | None = None
    rack_local_factor: float | None = None
    off_switch_factor: float | None = None
    longest_ms: int | None = None
    """The longest that a task can run, wherever it is placed."""
    durations_ms: Sequence[int] = ()
    """One run time for all tasks, or one for each."""


@dataclass(eq=False)
class App:
    name: str
    order: int
    """Counts from 0, in the order in which apps were accepted."""
    queue: str
    user: str
    priority: int
    submitted_ms: int
    tier: str
    job: str | None
    master: Size | None
    stages: Sequence[Stage] = field(repr=False)
    """Present and later ones. MapReduce, Spark and elastic apps have none."""
    ended_ms: int | None = None
    usage: Size = field(default_factory=Size)
    requests: dict[int, Request] = field(default_factory=dict, repr=False)
    """Its open requests by number, in the order in which YARN would serve them."""
    containers: dict[int, Container] = field(default_factory=dict, repr=False)


@dataclass(eq=False)
class Request:
    """An app's ask for containers of one size."""

    app: App = field(repr=False)
    number: int
    order: int
    """Counts from 0, in the order in which requests opened."""
    is_master: bool
    is_gang: bool
    stage: Stage | None = field(repr=False)
    priority: int
    size: Size
    missing: int
    partition: str
    strict: bool
    """Only its `hosts` and `racks` will do."""
    hosts: dict[str, int]
    """The keys are its preferred hosts."""
    racks: Sequence[str]
    constraints: Sequence[Constraint]
    expected_ms: float = math.inf
    """A task's longest run time if that is known, else the estimate, else infinity."""

    def __post_init__(self) -> None:
        if self.stage and self.stage.longest_ms is not None:
            self.expected_ms = self.stage.longest_ms
        elif self.stage and self.stage.estimate_ms is not None:
            self.expected_ms = self.stage.estimate_ms

    @property
    def need(self) -> int:
        """The fewest containers that are of any use to it."""
        return self.missing if self.is_gang else 1

    def tasks_on(self, node: Node) -> int:
        """How many of its waiting tasks prefer a node."""
        return min(self.hosts.get(node.name, 0), self.missing)

    def allows(self, node: Node) -> bool:
        """Whether its label and its strict places let it run on a node, were there room."""
        if self.partition != node.partition and (self.partition or node.exclusive):
            return False
        return not self.strict or node.name in self.hosts or node.rack in self.racks


@dataclass(eq=False)
class Container:
    number: int
    request: Request
    node: Node
    started_ms: int
    ended_ms: int | None = None

    @property
    def app(self) -> App:
        return self.request.app

    @property
    def size(self) -> Size:
        return self.request.size
