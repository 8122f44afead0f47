"""The line to the binary."""

from __future__ import annotations

import os
import select
from collections.abc import Callable
from time import perf_counter
from typing import BinaryIO

import msgspec

# To fall asleep and be woken takes longer than the binary needs for its next question.
_AWAKE_S = 200e-6
# On a busy machine, staying awake loses our turn on the core. We then sleep for this many times
# the time lost.
_REST = 50
_encode = msgspec.json.Encoder().encode


class Link:
    """If the binary has gone, that only ends the lines. Its own message says why."""

    def __init__(self, questions: BinaryIO, send: Callable[[bytes], None]) -> None:
        self._questions, self._send = questions, send
        self._arrivals = select.poll()
        self._arrivals.register(questions, select.POLLIN)
        self._rests_until_s = 0.0

    def say(self, answer: object) -> None:
        try:
            self._send(_encode(answer) + b"\n")
        except ConnectionError:
            return

    def hear(self) -> bytes:
        """The next line, or nothing at the end."""
        self._stay_awake()
        try:
            line = self._questions.readline()
        except ConnectionError:
            return b""
        return line if line.endswith(b"\n") else b""

    def _stay_awake(self) -> None:
        since_s = now_s = perf_counter()
        while self._rests_until_s < now_s < since_s + _AWAKE_S and not self._arrivals.poll(0):
            os.sched_yield()
            before_s, now_s = now_s, perf_counter()
            if now_s - before_s > _AWAKE_S:
                self._rests_until_s = now_s + (now_s - before_s) * _REST
