"""Teaches the Gymnasium environment: REINFORCE learns which request to serve, from scratch.

    python3 learn.py

The agent sees each task's estimate, and is never told that short ones should go first.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yarnsim.gym import CLUSTER_FEATURES, REQUEST_FEATURES, SchedulingEnv

Vector = NDArray[np.float64]


def jobs(name: str, count: int, duration: str, estimate: str) -> dict[str, Any]:
    stage = {"count": {"uniform": [1, 6]}, "duration": duration, "estimate": estimate}
    arrivals = {"poisson": f"{count}/10m"}
    return {"generate": {"name": name, "count": count, "arrivals": arrivals, "stages": stage}}


SCENARIO = {
    "cluster": {"count": 2, "size": {"memory": "4 GiB", "vcores": 4}},
    "workload": [jobs("short", 40, "15s", "20s"), jobs("long", 10, "2m", "3m")],
}
LEARNING_RATE = 0.5
EPISODES_PER_SEED = 4


def features(observation: NDArray[np.float32], choices: int) -> Vector:
    slots = observation[len(CLUSTER_FEATURES) :].reshape(-1, len(REQUEST_FEATURES))
    return np.log1p(slots[:choices].astype(np.float64))


def play(
    env: SchedulingEnv, seed: int, weights: Vector, rng: np.random.Generator
) -> tuple[float, Vector]:
    """The sum of the rewards, and the gradient of the log-likelihood of the actions."""
    observation, info = env.reset(seed=seed)
    total, gradient, done = 0.0, np.zeros_like(weights), False
    while not done:
        rows = features(observation, info["action_mask"].sum())
        scores = rows @ weights
        chances = np.exp(scores - scores.max())
        chances /= chances.sum()
        action = rng.choice(len(rows), p=chances)
        gradient += rows[action] - chances @ rows
        observation, reward, terminated, truncated, info = env.step(action)
        total, done = total + reward, terminated or truncated
    return total, gradient


def train(env: SchedulingEnv, updates: int, rng: np.random.Generator) -> Vector:
    weights = np.zeros(len(REQUEST_FEATURES))
    for seed in range(updates):
        # Workloads differ far more than choices do, so each episode is set against its twins.
        plays = [play(env, seed, weights, rng) for _ in range(EPISODES_PER_SEED)]
        totals, gradients = (np.array(column) for column in zip(*plays, strict=True))
        step = (totals - totals.mean()) @ gradients
        weights += LEARNING_RATE * step / (np.linalg.norm(step) or 1)
    return weights


def mean_completion_s(env: SchedulingEnv, weights: Vector, rng: np.random.Generator) -> float:
    """Over workloads that it was not trained on."""
    means = []
    for seed in range(10_000, 10_020):
        play(env, seed, weights, rng)
        means.append(env.result.summary["completion_ms"]["mean"] / 1000)
    return float(np.mean(means))


def experiment(seed: int, updates: int = 40) -> tuple[float, float]:
    """The mean completion time under random choice, and after learning."""
    env, rng = SchedulingEnv(SCENARIO), np.random.default_rng(seed)
    at_random = mean_completion_s(env, np.zeros(len(REQUEST_FEATURES)), rng)
    return at_random, mean_completion_s(env, train(env, updates, rng), rng)


if __name__ == "__main__":
    print("Mean completion: {:.0f} s at random, {:.0f} s after learning".format(*experiment(0)))
