"""The base class of policies, and its side of the protocol."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

import msgspec

from ._books import Books, Listener
from ._cluster import Cluster
from ._link import Link
from ._messages import Hello, Question
from ._state import App, Node

_PROTOCOL = 1
_decode = msgspec.json.Decoder(Question).decode


class Policy(Listener):
    """A scheduler. Write `decide`, or `heartbeat` to be called as YARN's schedulers are.

    Decide by the cluster's time and seed alone, so that a run repeats exactly.
    """

    clairvoyant = False
    """Be told how long each task will really run."""
    honours_constraints = False
    """Take workloads with attribute constraints. Keeping them is then up to the policy."""
    skips_idle = False
    """With `heartbeat`: one that changed nothing would change nothing until the cluster does."""
    hears_ends_at_once: bool | None = None
    """Nodes report a task's end as it happens. By default they do unless there is a `heartbeat`."""
    counters: Sequence[str] = ()
    """Up to five names for `Cluster.count`."""

    def start(self, cluster: Cluster) -> None:
        """A run begins, with no nodes yet. Set up the policy's own state here."""

    def decide(self, cluster: Cluster) -> None:
        """Called when a request is open and something has changed, and after `wake_at`.

        With a `heartbeat`, it is called only after `wake_at`.
        """

    def heartbeat(self, cluster: Cluster, node: Node) -> None:
        """Called at a node's heartbeat."""

    def admit(self, cluster: Cluster, app: App) -> bool | str:
        """Refuses a new app with False. A name puts it into that queue."""
        return True

    def end(self, cluster: Cluster, ending: str) -> None:
        """The run is over, for the reason that `ending` in its summary gives."""

    def serve(self) -> None:
        """Decides for the `yarnsim` that started this process with `--external`."""
        if sys.stdin.isatty():
            sys.exit(
                f"run this policy with: yarnsim run SCENARIO --external 'python3 {sys.argv[0]}'"
            )
        # From here on `print` goes to standard error, where it does no harm.
        with os.fdopen(os.dup(1), "wb") as answers:
            os.dup2(2, 1)

            def send(line: bytes) -> None:
                answers.write(line)
                answers.flush()

            Conversation(self, Link(sys.stdin.buffer, send)).hold()
            sys.stdout.flush()


def _has_own(policy: Policy, method: str) -> bool:
    return getattr(type(policy), method) is not getattr(Policy, method)


class Conversation:
    """One run's questions and answers."""

    def __init__(self, policy: Policy, link: Link) -> None:
        if not (_has_own(policy, "decide") or _has_own(policy, "heartbeat")):
            raise TypeError(f"{type(policy).__name__} must have a `decide` or a `heartbeat`")
        self._policy, self._link = policy, link
        self._books = Books(policy)
        hello = msgspec.json.decode(link.hear(), type=Hello)
        self.cluster = Cluster(hello, self._books, policy.counters)
        policy.start(self.cluster)
        greeting = {
            "protocol": _PROTOCOL,
            "counters": list(policy.counters),
            "rounds": not _has_own(policy, "heartbeat"),
            "skip_idle": policy.skips_idle,
            "hears_ends_at_once": policy.hears_ends_at_once,
            "clairvoyant": policy.clairvoyant,
            "constraints": policy.honours_constraints,
            "admits": _has_own(policy, "admit"),
            "hears_end": True,
        }
        self._link.say(greeting)

    def hold(self) -> None:
        """Lets the policy decide until the run ends."""
        while question := self.next_turn():
            if question.node:
                self._policy.heartbeat(self.cluster, self._books.nodes[question.node])
            else:
                self._policy.decide(self.cluster)
            self.answer(question)

    def next_turn(self) -> Question | None:
        """The next heartbeat or round, with the cluster brought up to it. None ends the run."""
        while line := self._link.hear():
            question = _decode(line)
            self.cluster.now_ms = question.now_ms
            self._books.follow(question.changes)
            if question.app is not None:
                self._admit(question.id, self._books.new_app(question.app))
            elif question.ending:
                self._policy.end(self.cluster, question.ending)
                self._link.say({"id": question.id})
            else:
                self.cluster._is_up_to_date = True
                return question
        return None

    def answer(self, question: Question) -> None:
        self._link.say(self.cluster._take_decisions(question.id))

    def _admit(self, question: int, app: App) -> None:
        verdict = self._policy.admit(self.cluster, app)
        if verdict is None:
            raise TypeError("`admit` must return True, False or the name of a queue")
        queue = verdict if isinstance(verdict, str) else None
        self._link.say({"id": question, "refuse": not verdict, "queue": queue})
