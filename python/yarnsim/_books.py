"""Keeps the cluster's state in step with the changes that the binary reports."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

from . import _messages as messages
from ._backlog import Backlog
from ._size import Size
from ._state import App, Container, Node, Request, Stage


class Listener:
    """Hears of changes, in order, before the call in which it can act on them."""

    def app_added(self, app: App) -> None:
        """An app was accepted. It has asked for nothing yet."""

    def app_ended(self, app: App) -> None:
        """An app ended. Its containers have been released."""

    def released(self, container: Container) -> None:
        """A container ended, or was handed back, preempted or lost."""


class Books:
    def __init__(self, listener: Listener) -> None:
        self.nodes: dict[str, Node] = {}
        self.apps: dict[str, App] = {}
        self.containers: dict[int, Container] = {}
        self.backlog = Backlog(self.nodes)
        self.total = self.usage = self.master_usage = Size()
        self._listener = listener
        self._node_orders: dict[str, int] = {}
        self._accepted = 0
        self._request_orders = count()
        self._container_numbers = count(1)
        self._followers: dict[type, Callable[[Any], None]] = {
            messages.NodeAdded: self._add_node,
            messages.NodeRemoved: self._remove_node,
            messages.NodeResized: self._resize_node,
            messages.NodeDraining: self._drain_node,
            messages.NodeUpdated: self._update_node,
            messages.RoomReturned: self._return_room,
            messages.AppAdded: self._add_app,
            messages.AppPriority: self._prioritize,
            messages.AppEnded: self._end_app,
            messages.Requests: self._restate,
            messages.TaskChosen: self._follow_task,
            messages.Released: self._release,
        }

    def follow(self, changes: Iterable[messages.Change]) -> None:
        for change in changes:
            self._followers[type(change)](change)

    def new_app(self, facts: messages.AppFacts) -> App:
        return App(
            facts.app,
            self._accepted,
            facts.queue,
            facts.user,
            facts.priority,
            facts.submitted_ms,
            facts.tier,
            facts.job,
            Size.of(facts.master) if facts.master else None,
            [Stage(size=Size.of(stage.pop("size")), **stage) for stage in facts.stages],
        )

    def start(
        self, request: Request, node: Node, count: int, taken: Size, now_ms: int
    ) -> list[Container]:
        """Books the policy's own placement, which the binary does not report back."""
        app, started = request.app, []
        node.free -= taken
        app.usage += taken
        self.usage += taken
        if request.is_master:
            self.master_usage += taken
        for _ in range(count):
            number = next(self._container_numbers)
            container = Container(number, request, node, now_ms)
            self.containers[number] = app.containers[number] = node.containers[number] = container
            started.append(container)
        request.missing -= count
        if not request.missing:
            self.backlog.close(request)
        return started

    def _add_node(self, change: messages.NodeAdded) -> None:
        size = Size.of(change.size)
        node = self.nodes[change.node] = Node(
            change.node,
            self._node_orders.setdefault(change.node, len(self._node_orders)),
            size,
            size,
            change.rack,
            change.partition,
            change.exclusive,
            change.mode,
            change.outage_at_ms,
            change.attributes,
        )
        self.total += size
        self.backlog.follow_gain(node)

    def _remove_node(self, change: messages.NodeRemoved) -> None:
        node = self.nodes.pop(change.node)
        node.is_open = False
        self.total -= node.size

    def _resize_node(self, change: messages.NodeResized) -> None:
        node, size = self.nodes[change.node], Size.of(change.size)
        self.total += size - node.size
        node.size, node.free = size, Size.of(change.free)
        self.backlog.follow_gain(node)

    def _drain_node(self, change: messages.NodeDraining) -> None:
        self.nodes[change.node].is_open = False

    def _update_node(self, change: messages.NodeUpdated) -> None:
        node = self.nodes[change.node]
        node.mode, node.outage_at_ms, node.is_open = change.mode, change.outage_at_ms, True
        self.backlog.follow_gain(node)

    def _return_room(self, change: messages.RoomReturned) -> None:
        node = self.nodes[change.node]
        node.free = Size.of(change.free)
        self.backlog.follow_gain(node)

    def _add_app(self, change: messages.AppAdded) -> None:
        app = self.apps[change.app] = self.new_app(change)
        self._accepted += 1
        self._listener.app_added(app)

    def _prioritize(self, change: messages.AppPriority) -> None:
        self.apps[change.app].priority = change.priority

    def _end_app(self, change: messages.AppEnded) -> None:
        app = self.apps.pop(change.app)
        app.ended_ms = change.at_ms
        for request in list(app.requests.values()):
            self.backlog.close(request)
        self._listener.app_ended(app)

    def _restate(self, change: messages.Requests) -> None:
        """A request that stays open keeps its identity, and so its place in the backlog."""
        app = self.apps[change.app]
        stated = {facts.request for facts in change.requests}
        for number in [number for number in app.requests if number not in stated]:
            self.backlog.close(app.requests[number])
        for facts in change.requests:
            request = app.requests.pop(facts.request, None) or self._open(app, facts)
            app.requests[facts.request] = request
            request.missing = facts.missing
            if facts.hosts or request.hosts:
                request.hosts = _hosts(facts)

    def _open(self, app: App, facts: messages.OpenRequest) -> Request:
        request = Request(
            app,
            facts.request,
            next(self._request_orders),
            facts.master,
            facts.gang,
            app.stages[facts.stage] if app.stages and facts.stage is not None else None,
            facts.priority,
            Size.of(facts.size),
            facts.missing,
            facts.partition or "",
            facts.strict,
            _hosts(facts),
            facts.racks,
            facts.constraints,
        )
        self.backlog.open(request)
        return request

    def _follow_task(self, change: messages.TaskChosen) -> None:
        request = self.apps[change.app].requests.get(change.request)
        if request is not None:
            for host in change.hosts:
                request.hosts[host] -= 1
                if not request.hosts[host]:
                    del request.hosts[host]

    def _release(self, change: messages.Released) -> None:
        container = self.containers.pop(change.container)
        request, node = container.request, container.node
        del request.app.containers[change.container], node.containers[change.container]
        container.ended_ms = change.at_ms
        node.free = Size.of(change.free)
        request.app.usage -= request.size
        self.usage -= request.size
        if request.is_master:
            self.master_usage -= request.size
        self.backlog.follow_gain(node)
        self._listener.released(container)


def _hosts(facts: messages.OpenRequest) -> dict[str, int]:
    if facts.host_tasks:
        return dict(zip(facts.hosts, facts.host_tasks, strict=True))
    return dict.fromkeys(facts.hosts, facts.missing)
