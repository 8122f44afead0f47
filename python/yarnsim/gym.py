"""A Gymnasium environment in which the agent says which request is served next."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any, NamedTuple, Unpack

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ._cluster import Cluster
from ._episode import Episode
from ._job import Job, Options, Scenario
from ._observation import CLUSTER_FEATURES, REQUEST_FEATURES, Observer
from ._results import Run
from ._state import App, Node, Request

__all__ = ["CLUSTER_FEATURES", "REQUEST_FEATURES", "Progress", "SchedulingEnv", "time_in_system"]

Observation = NDArray[np.float32]
_SEEDS = 2**32


class Progress(NamedTuple):
    """What happened between an action and the next choice."""

    elapsed_s: float
    app_s: float
    """The time for which apps were live, summed over the apps."""
    ended: list[App]
    cluster: Cluster


def time_in_system(progress: Progress) -> float:
    """The default reward. An episode's return is minus the sum of the completion times."""
    return -progress.app_s


class SchedulingEnv(gymnasium.Env[Observation, np.int64]):
    """An episode is one run. Action `i` starts a container, or a whole gang, of `choices[i]`.

    The choices are the oldest `slots` requests that could start now. With `may_wait`, one more
    action leaves the room free until something changes. Where only one action is allowed, the
    environment takes it and goes on.
    """

    def __init__(
        self,
        scenario: Scenario | None = None,
        *,
        slots: int = 8,
        reward: Callable[[Progress], float] = time_in_system,
        may_wait: bool = False,
        clairvoyant: bool = False,
        **options: Unpack[Options],
    ) -> None:
        if slots < 1:
            raise ValueError("there must be at least one slot")
        self.choices: list[Request] = []
        self._scenario, self._options = scenario, options
        self._slots, self._reward = slots, reward
        self._may_wait, self._clairvoyant = may_wait, clairvoyant
        self._observer = Observer(slots)
        self._episode: Episode | None = None
        self._abandon: Callable[[], object] = lambda: None
        self._can_wait = False
        self._reported_ms = self._reported_app_ms = 0
        self.action_space = gymnasium.spaces.Discrete(slots + may_wait)
        most = np.finfo(np.float32).max
        self.observation_space = gymnasium.spaces.Box(0, most, (self._observer.length,), np.float32)
        # By the number of choices. An episode without any still needs an action to end it.
        self._masks = np.tri(slots + 1, slots + may_wait, -1, np.int8)
        self._masks[0, 0] = 1

    @property
    def cluster(self) -> Cluster:
        """The whole state, for features and rewards of your own. Only read it."""
        return self._begun().cluster

    @property
    def result(self) -> Run:
        """The results of the episode that has just ended."""
        result = self._begun().result
        if result is None:
            raise RuntimeError("the episode has not ended")
        return result

    def action_masks(self) -> NDArray[np.int8]:
        """1 for each action that is allowed now. `info` has it too, as `action_mask`."""
        mask: NDArray[np.int8] = self._masks[len(self.choices)].copy()
        if self._can_wait:
            mask[-1] = 1
        return mask

    def choose_node(self, request: Request) -> Node:
        """Where a single container goes: a preferred host if one has room, else the first node."""
        cluster = self.cluster
        if request.hosts:
            local = (node for node in cluster.nodes_with_room(request) if request.tasks_on(node))
            if node := next(local, None):
                return node
        return next(cluster.nodes_with_room(request))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Starts a run with this seed, or with the next random one, unless the options fix it."""
        super().reset(seed=seed)
        self.close()
        drawn = int(self.np_random.integers(_SEEDS)) if seed is None else seed
        job = Job("run", self._scenario, {"seed": drawn, **self._options})
        job.add("no_heartbeats", True)
        self._abandon = weakref.finalize(self, job.abandon)
        self._episode = Episode(job, self._clairvoyant)
        self._reported_ms = self._reported_app_ms = 0
        self._advance(self._episode)
        return self._observe(self._episode)

    def step(self, action: np.int64 | int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """An action that the mask forbids counts as action 0, and `info` then has `was_masked`."""
        episode, slot = self._begun(), int(action)
        if not 0 <= slot < self._slots + self._may_wait:
            raise ValueError(f"{action} is not in {self.action_space}")
        waits = self._can_wait and slot == self._slots
        was_masked = slot >= len(self.choices) and not waits
        if waits:
            episode.next_round()
        elif self.choices:
            self._start(episode.cluster, self.choices[0 if was_masked else slot])
        self._advance(episode)
        observation, info = self._observe(episode)
        if was_masked:
            info["was_masked"] = True
        ending = episode.ending
        return (
            observation,
            self._earned(episode),
            ending == "drained",
            ending not in ("", "drained"),
            info,
        )

    def close(self) -> None:
        self._abandon()
        self._episode = None

    def _begun(self) -> Episode:
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("call reset() first")
        return self._episode

    def _start(self, cluster: Cluster, request: Request) -> None:
        if request.is_gang:
            cluster.fill(request)
        else:
            cluster.place(request, self.choose_node(request))

    def _advance(self, episode: Episode) -> None:
        """Goes on until there is a choice, or the run ends."""
        cluster = episode.cluster
        while not episode.ending:
            choices = self.choices = cluster.startable(self._slots)
            self._can_wait = self._may_wait and bool(choices) and episode.has_work_under_way()
            if len(choices) > 1 or self._can_wait:
                return
            if choices:
                self._start(cluster, choices[0])
            else:
                episode.next_round()
        self.choices, self._can_wait = [], False

    def _observe(self, episode: Episode) -> tuple[Observation, dict[str, Any]]:
        observation = self._observer.observe(episode.cluster, self.choices)
        return observation, {"action_mask": self.action_masks()}

    def _earned(self, episode: Episode) -> float:
        now_ms, app_ms = episode.cluster.now_ms, episode.app_ms()
        elapsed_s, app_s = (
            (now_ms - self._reported_ms) / 1000,
            (app_ms - self._reported_app_ms) / 1000,
        )
        self._reported_ms, self._reported_app_ms = now_ms, app_ms
        return self._reward(Progress(elapsed_s, app_s, episode.take_ended(), episode.cluster))


gymnasium.register("yarnsim/Scheduling-v0", entry_point="yarnsim.gym:SchedulingEnv")
