"""Teaches how to write a policy as a program. The app that holds the least memory goes first.

    yarnsim run quickstart --external 'python3 examples/least_memory.py'

It decides as least_memory.rs does. docs/own-policy.md has the protocol.
"""

from __future__ import annotations

import json
import sys
from dataclasses import dataclass, field
from typing import Any

Message = dict[str, Any]


@dataclass
class App:
    name: str
    order: int
    memory_mb: int = 0
    requests: list[Message] = field(default_factory=list)


class LeastMemory:
    def __init__(self, per_heartbeat: int) -> None:
        self.per_heartbeat = per_heartbeat
        self.racks: dict[str, str] = {}
        self.apps: dict[str, App] = {}
        self.waiting: dict[str, App] = {}
        self.submitted = 0
        self.misfits = 0

    def learn(self, change: Message) -> None:
        """Takes in one change. Kinds that it does not know must be passed over."""
        kind = change["type"]
        if kind == "released":
            self.apps[change["app"]].memory_mb -= change["size"]["memory_mb"]
        elif kind == "requests":
            app = self.apps[change["app"]]
            app.requests = change["requests"]
            self.refile(app)
        elif kind == "app_added":
            self.submitted += 1
            self.apps[change["app"]] = App(change["app"], self.submitted)
        elif kind == "app_ended":
            del self.apps[change["app"]]
            self.waiting.pop(change["app"], None)
        elif kind == "node_added":
            self.racks[change["node"]] = change["rack"]

    def refile(self, app: App) -> None:
        if app.requests:
            self.waiting[app.name] = app
        else:
            self.waiting.pop(app.name, None)

    def can_run(self, request: Message, node: str, free: dict[str, int]) -> bool:
        for name, amount in request["size"].items():
            if amount > free.get(name, 0):
                return False
        return (
            not request["strict"]
            or node in request["hosts"]
            or self.racks[node] in request["racks"]
        )

    def choose(self, node: str, free: dict[str, int]) -> tuple[App, Message] | None:
        """The first request that can run on the node, of the first app that has one."""
        for app in sorted(self.waiting.values(), key=lambda a: (a.memory_mb, a.order)):
            for request in app.requests:
                if self.can_run(request, node, free):
                    return app, request
                self.misfits += 1
        return None

    def heartbeat(self, message: Message) -> Message:
        for change in message["changes"]:
            self.learn(change)
        self.misfits = 0
        free = message["free"]
        place: list[Message] = []
        while self.waiting and len(place) < self.per_heartbeat:
            chosen = self.choose(message["node"], free)
            if chosen is None:
                break
            app, request = chosen
            place.append({"app": app.name, "request": request["request"]})
            # yarnsim does not report back what the policy did itself.
            for name, amount in request["size"].items():
                free[name] = free.get(name, 0) - amount
            app.memory_mb += request["size"]["memory_mb"]
            request["missing"] -= 1
            if request["missing"] == 0:
                app.requests.remove(request)
                self.refile(app)
        return {"id": message["id"], "place": place, "work": [self.misfits]}


def answer(message: Message) -> None:
    sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
    sys.stdout.buffer.flush()


def main() -> None:
    hello = json.loads(sys.stdin.buffer.readline())
    policy = LeastMemory(int(hello["settings"].get("per-heartbeat", sys.maxsize)))
    answer({"protocol": 1, "counters": ["misfits"], "skip_idle": True})
    for line in sys.stdin.buffer:
        answer(policy.heartbeat(json.loads(line.decode())))


if __name__ == "__main__":
    main()
