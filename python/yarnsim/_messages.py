"""The lines of the policy protocol. A field that is not listed is passed over."""

from __future__ import annotations

from typing import Any

import msgspec

from ._state import Constraint

Amounts = dict[str, int]


class _Tagged(msgspec.Struct, tag_field="type", gc=False):
    pass


class NodeAdded(_Tagged, tag="node_added"):
    node: str
    size: Amounts
    rack: str
    partition: str
    exclusive: bool
    mode: str
    outage_at_ms: int | None
    attributes: dict[str, list[str]] = msgspec.field(default_factory=dict)


class NodeRemoved(_Tagged, tag="node_removed"):
    node: str


class NodeResized(_Tagged, tag="node_resized"):
    node: str
    size: Amounts
    free: Amounts


class NodeDraining(_Tagged, tag="node_draining"):
    node: str


class NodeUpdated(_Tagged, tag="node_updated"):
    node: str
    mode: str
    outage_at_ms: int | None


class RoomReturned(_Tagged, tag="room_returned"):
    node: str
    free: Amounts


class AppFacts(msgspec.Struct, gc=False):
    app: str
    queue: str
    user: str
    priority: int
    submitted_ms: int
    tier: str
    stages: list[dict[str, Any]]
    job: str | None = None
    master: Amounts | None = None


class AppAdded(AppFacts, tag_field="type", tag="app_added"):
    pass


class AppPriority(_Tagged, tag="app_priority"):
    app: str
    priority: int


class OpenRequest(msgspec.Struct, gc=False):
    request: int
    master: bool
    stage: int | None
    priority: int
    size: Amounts
    missing: int
    hosts: tuple[str, ...]
    racks: tuple[str, ...]
    strict: bool
    partition: str | None
    gang: bool = False
    host_tasks: tuple[int, ...] = ()
    constraints: tuple[Constraint, ...] = ()


class Requests(_Tagged, tag="requests"):
    app: str
    requests: list[OpenRequest]


class TaskChosen(_Tagged, tag="task_chosen"):
    app: str
    request: int
    hosts: list[str]


class Released(_Tagged, tag="released"):
    container: int
    free: Amounts
    at_ms: int


class AppEnded(_Tagged, tag="app_ended"):
    app: str
    at_ms: int


Change = (
    NodeAdded
    | NodeRemoved
    | NodeResized
    | NodeDraining
    | NodeUpdated
    | RoomReturned
    | AppAdded
    | AppPriority
    | Requests
    | TaskChosen
    | Released
    | AppEnded
)


class Hello(msgspec.Struct):
    seed: int
    impl: str
    settings: dict[str, str]


class Question(msgspec.Struct, gc=False):
    type: str
    id: int
    now_ms: int
    changes: list[Change]
    node: str = ""
    app: AppFacts | None = None
    ending: str = ""


class Placement(msgspec.Struct, gc=False):
    app: str
    request: int
    node: str
    count: int


class Decisions(msgspec.Struct, omit_defaults=True, gc=False):
    id: int = 0
    place: list[Placement] = msgspec.field(default_factory=list)
    preempt: list[int] = msgspec.field(default_factory=list)
    kill: list[str] = msgspec.field(default_factory=list)
    timers_ms: list[int] = msgspec.field(default_factory=list)
    work: list[int] = msgspec.field(default_factory=list)
