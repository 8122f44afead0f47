"""Teaches gangs, estimates and timers: EASY backfilling, which decides as `--policy backfill` does.

    yarnsim run --trace jobs.swf --external 'python3 easy.py'

docs/backfill.md has the rules.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby

import yarnsim
from yarnsim import Cluster, Container, Node, Request, Size


def planned_ms(request: Request) -> float:
    """An estimate that is shorter than the run time counts as the run time."""
    stage = request.stage
    if stage is None or stage.longest_ms is None:
        return math.inf
    return max(stage.longest_ms, stage.estimate_ms or 0)


def planned_end_ms(container: Container) -> float:
    return container.started_ms + planned_ms(container.request)


def place_in_line(request: Request) -> tuple[int, int, int]:
    return request.app.order, request.priority, list(request.app.requests).index(request.number)


class Promise:
    """The first job in line, the head, can start at the shadow time."""

    def __init__(self, cluster: Cluster, head: Request, used: dict[Node, Size]) -> None:
        self.size = head.size
        self.shadow_ms: float = cluster.now_ms
        nodes = (node for node in cluster.nodes.values() if node.is_open and head.allows(node))
        # Each node's room at the shadow time, and how many of the head's containers fit there.
        self.rooms = {node: node.size - used[node] for node in nodes}
        fitting = sum(self.size.times_in(room) for room in self.rooms.values())
        containers = sorted(cluster.containers.values(), key=planned_end_ms)
        for end_ms, ending in groupby(containers, planned_end_ms):
            if fitting >= head.need and end_ms > self.shadow_ms:
                break
            self.shadow_ms = max(self.shadow_ms, end_ms)
            for container in ending:
                if (room := self.rooms.get(container.node)) is not None:
                    more = self.rooms[container.node] = room + container.size
                    fitting += self.size.times_in(more) - self.size.times_in(room)
        self.spare = fitting - head.need

    def book(self, job: Request, nodes: Iterable[Node]) -> list[tuple[Node, int]]:
        """Where a job may stay beyond the shadow time; nowhere, unless it gets what it needs."""
        found, rooms, spare, left = [], {}, self.spare, job.missing
        for node in nodes:
            count = min(left, job.size.times_in(node.free))
            if (room := self.rooms.get(node)) is not None:
                before = self.size.times_in(room)
                count = min(count, job.size.times_in(room - self.size * max(0, before - spare)))
                rooms[node] = room - job.size * count
                spare -= before - self.size.times_in(rooms[node])
            found.append((node, count))
            left -= count
            if not left:
                break
        if job.missing - left < job.need:
            return []
        self.rooms.update(rooms)
        self.spare = spare
        return found


class Easy(yarnsim.Policy):
    clairvoyant = True

    def start(self, cluster: Cluster) -> None:
        # What the running containers hold on each node, and what those without an end do.
        self.used: dict[Node, Size] = defaultdict(Size)
        self.endless: dict[Node, Size] = defaultdict(Size)

    def follow(self, request: Request, node: Node, count: int) -> None:
        self.used[node] += request.size * count
        if planned_ms(request) == math.inf:
            self.endless[node] += request.size * count

    def released(self, container: Container) -> None:
        self.follow(container.request, container.node, -1)

    def could_ever_start(self, cluster: Cluster, job: Request) -> bool:
        fitting = 0
        for node in cluster.nodes.values():
            if node.is_open and job.allows(node):
                fitting += job.size.times_in(node.size - self.endless[node])
                if fitting >= job.need:
                    return True
        return False

    def decide(self, cluster: Cluster) -> None:
        head, promise = None, None
        for job in sorted(cluster.waiting, key=place_in_line):
            if cluster.is_over_master_limit(job):
                continue
            found = cluster.first_fit(job)
            if head and found:
                promise = promise or Promise(cluster, head, self.used)
                if cluster.now_ms + planned_ms(job) > promise.shadow_ms:
                    found = promise.book(job, cluster.nodes_with_room(job))
            for node, count in found:
                cluster.place(job, node, count)
                self.follow(job, node, count)
            if found and job.is_master:
                # What its app asks for next comes before the masters behind it.
                cluster.wake_at(cluster.now_ms)
                return
            if not head and job.missing and self.could_ever_start(cluster, job):
                head = job


if __name__ == "__main__":
    Easy().serve()
