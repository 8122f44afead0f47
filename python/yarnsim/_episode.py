"""A run that stops at each round, for a caller that cannot be called back."""

from __future__ import annotations

from ._cluster import Cluster
from ._job import Job
from ._messages import Question
from ._policy import Policy
from ._results import Run
from ._state import App


class Agent(Policy):
    """Hears the changes, while the environment decides."""

    def __init__(self, clairvoyant: bool) -> None:
        self.clairvoyant = clairvoyant
        self.ended: list[App] = []
        self.ends_less_submissions_ms = 0
        self.ending = ""

    def decide(self, cluster: Cluster) -> None:
        """Its turns are taken through `Conversation.next_turn`."""

    def app_added(self, app: App) -> None:
        self.ends_less_submissions_ms -= app.submitted_ms

    def app_ended(self, app: App) -> None:
        self.ends_less_submissions_ms += app.ended_ms or 0
        self.ended.append(app)

    def end(self, cluster: Cluster, ending: str) -> None:
        self.ending = ending


class Episode:
    def __init__(self, job: Job, clairvoyant: bool) -> None:
        self.ending = ""
        self.result: Run | None = None
        self._job, self._agent = job, Agent(clairvoyant)
        self._conversation = job.converse(self._agent)
        self.cluster = self._conversation.cluster
        self._question: Question | None = None
        self.next_round()

    def next_round(self) -> None:
        """Sends what has been decided, and waits for the next change."""
        if self._question is not None:
            self._conversation.answer(self._question)
        self._question = self._conversation.next_turn()
        if self._question is None:
            self.result = self._job.finish(Run)
            self.ending = self._agent.ending

    def has_work_under_way(self) -> bool:
        """Whether a task is running that will end, so that waiting leads to another round."""
        requests = (container.request for container in self.cluster.containers.values())
        return any(not (it.is_master or it.stage and it.stage.endless) for it in requests)

    def app_ms(self) -> int:
        """The time for which apps have been live so far, summed over the apps."""
        return self._agent.ends_less_submissions_ms + len(self.cluster.apps) * self.cluster.now_ms

    def take_ended(self) -> list[App]:
        ended, self._agent.ended = self._agent.ended, []
        return ended
