"""The numbers that an agent sees."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ._cluster import Cluster
from ._state import Request

CLUSTER_FEATURES = ("memory_mb", "vcores", "used_memory_mb", "used_vcores", "apps")
"""What an observation begins with."""
REQUEST_FEATURES = (
    *("memory_mb", "vcores", "is_master", "is_gang", "expected_s"),
    *("missing", "app_containers", "app_age_s"),
)
"""What follows for each slot. An empty slot is all 0, and so is a time that is not known."""


class Observer:
    def __init__(self, slots: int) -> None:
        self.length = len(CLUSTER_FEATURES) + slots * len(REQUEST_FEATURES)
        # By the number of choices. Packing is several times as fast as an array made from a list.
        counts = (len(CLUSTER_FEATURES) + n * len(REQUEST_FEATURES) for n in range(slots + 1))
        self._packers = [struct.Struct(f"{count}f").pack_into for count in counts]

    def observe(self, cluster: Cluster, choices: Sequence[Request]) -> NDArray[np.float32]:
        total, usage, now_ms = cluster.total, cluster.usage, cluster.now_ms
        values: list[float] = [total.memory_mb, total.vcores, usage.memory_mb, usage.vcores]
        values.append(len(cluster.apps))
        for request in choices:
            app, size, expected_ms = request.app, request.size, request.expected_ms
            values += (
                size.memory_mb,
                size.vcores,
                request.is_master,
                request.is_gang,
                0.0 if expected_ms == math.inf else expected_ms / 1000,
                request.missing,
                len(app.containers),
                (now_ms - app.submitted_ms) / 1000,
            )
        observation = np.zeros(self.length, np.float32)
        self._packers[len(choices)](observation.data, 0, *values)
        return observation
