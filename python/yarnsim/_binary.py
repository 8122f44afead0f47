"""Finding the binary, and one call of it."""

from __future__ import annotations

import functools
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path


class Error(Exception):
    """The binary refused its input, or a run failed. The message is the binary's own."""

    result: object = None
    """The `Result`, if one was written all the same."""


@functools.cache
def _installed() -> str:
    # A policy's process never gets here, and should start quickly.
    from importlib.metadata import files

    for file in files("yarnsim") or []:
        if file.name == "yarnsim":
            return str(file.locate())
    raise Error("the package has no yarnsim binary; name one with YARNSIM_BINARY")


class Call:
    """The binary at work. Its output goes to files, so that it never waits for a reader."""

    def __init__(self, words: Sequence[str], scenario: bytes = b"") -> None:
        binary = os.environ.get("YARNSIM_BINARY") or _installed()
        self._output, self._log = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        with tempfile.TemporaryFile() as given:
            given.write(scenario)
            given.seek(0)
            self.process = subprocess.Popen(
                [binary, *words], stdin=given, stdout=self._output, stderr=self._log
            )

    def wait(self) -> tuple[str, str]:
        """Its standard output and standard error, once it has ended."""
        try:
            self.process.wait()
            self._output.seek(0)
            self._log.seek(0)
            return self._output.read().decode(), self._log.read().decode(errors="replace")
        finally:
            self.stop()

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self._output.close()
        self._log.close()

    def error(self, log: str) -> Error:
        return Error(log.strip() or f"yarnsim ended with status {self.process.returncode}")


def write_report(folder: Path) -> None:
    call = Call(["report", "--", str(folder)])
    _, log = call.wait()
    if call.process.returncode:
        raise call.error(log)
