"""Times policies in Python and the Gymnasium environment, at two sizes. Needs the package.

python3 benches/python-speed.py
"""

from __future__ import annotations

import random
import time
from collections.abc import Callable
from typing import Any

import yarnsim
from yarnsim.gym import SchedulingEnv


def overloaded(nodes: int, apps: int) -> dict[str, Any]:
    """Apps of ten tasks on average, in three sizes, that ask for a tenth more than there is."""
    stage = {
        "count": {"uniform": [1, 19]},
        "size": {"memory": {"choice": {"2 GiB": 1, "4 GiB": 2, "6 GiB": 1}}},
        "duration": {"exponential": "1m"},
    }
    arrivals = {"poisson": f"{nodes * 16 * 1.1 / 10}/m"}
    return {
        "cluster": {"count": nodes, "size": {"memory": "64 GiB", "vcores": 16}},
        "workload": {"generate": {"count": apps, "arrivals": arrivals, "stages": stage}},
    }


class InOrder(yarnsim.Policy):
    def decide(self, cluster: yarnsim.Cluster) -> None:
        while requests := cluster.startable(1):
            cluster.fill(requests[0])


def containers_placed(scenario: dict[str, Any]) -> int:
    result = yarnsim.run(scenario, InOrder, heartbeats=False)
    return int(result.summary["containers"]["allocated"])


def steps_taken(scenario: dict[str, Any]) -> int:
    env, rng = SchedulingEnv(scenario), random.Random(1)
    env.reset(seed=1)
    steps, done = 0, False
    while not done:
        _, _, terminated, truncated, _ = env.step(int(rng.random() * len(env.choices)))
        steps, done = steps + 1, terminated or truncated
    return steps


def rate(count: Callable[[dict[str, Any]], int], scenario: dict[str, Any]) -> str:
    """The best of three whole runs."""
    rates = []
    for _ in range(3):
        start = time.perf_counter()
        done = count(scenario)
        rates.append(done / (time.perf_counter() - start))
    return f"{round(max(rates), -2):,.0f}"


if __name__ == "__main__":
    print("| nodes | apps | containers a second, `Policy` | steps a second, environment |")
    print("|--:|--:|--:|--:|")
    for nodes, apps in [(20, 2_000), (200, 20_000)]:
        scenario = overloaded(nodes, apps)
        rates = rate(containers_placed, scenario), rate(steps_taken, scenario)
        print(f"| {nodes:,} | {apps:,} | {' | '.join(rates)} |", flush=True)
