"""Folders of results, as frames and as a report."""

from __future__ import annotations

import html
import json
import os
import shutil
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from ._binary import Error, write_report

if TYPE_CHECKING:
    from pandas import DataFrame

# Names may look like numbers, and a digest may too.
_TEXT_COLUMNS = (
    *("app", "user", "queue", "name", "node", "group", "place", "stage", "rejection"),
    *("variant", "moved_to", "decision_digest", "error"),
)
# What the binary puts before text that a spreadsheet would take for a formula.
_FORMULA_GUARD = r"^'(?=\s*[=+@-]|[\t\r])"
_REPORT_HEIGHT_PX = 720


class Result:
    """A folder of results. Printed, it is the answer; in a notebook, it is the report."""

    _SUMMARY: ClassVar[str]

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        """Unless `out` chose it, it lasts as long as this object. `save` keeps a copy."""
        self.answer = ""
        """What the command printed, in Markdown; empty for a folder that was loaded."""
        self.log = ""
        """Its standard error, with whatever a policy printed in a process of its own."""
        self._scratch: object = None

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Its JSON file."""
        summary: dict[str, Any] = json.loads((self.folder / self._SUMMARY).read_bytes())
        return summary

    def report(self) -> Path:
        """Its `report.html`, which is written if it is not there yet."""
        path = self.folder / "report.html"
        if not path.exists():
            write_report(self.folder)
        return path

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Copies it to a new folder."""
        shutil.copytree(self.folder, folder)

    def __repr__(self) -> str:
        return self.answer.strip() or f"<yarnsim.{type(self).__name__} in {self.folder}>"

    def _repr_html_(self) -> str:
        page = html.escape(self.report().read_text(encoding="utf-8"))
        style = f"width: 100%; height: {_REPORT_HEIGHT_PX}px; border: 0"
        return f'<iframe title="Report" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'

    def _table(self, name: str, wanted_by: str = "") -> DataFrame:
        # A policy's process never gets here, and should start quickly.
        import pandas

        file = f"{name}.csv"
        paths = [
            path for path in (self.folder / file, self.folder / f"{file}.zst") if path.exists()
        ]
        if not paths:
            raise Error(
                f"{self.folder} has no {file}" + (wanted_by and f"; that takes {wanted_by}")
            )
        size = self.summary.get("checksums", {}).get(file, {}).get("bytes")
        if paths[0].name == file and size not in (None, paths[0].stat().st_size):
            raise Error(f"{paths[0]} was cut short or changed")
        frame = pandas.read_csv(
            paths[0],
            dtype=dict.fromkeys(_TEXT_COLUMNS, str),
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
        )
        for column in frame.columns.intersection(list(_TEXT_COLUMNS)):
            names = pandas.Series(frame[column].dropna().unique(), dtype=object)
            if names.str.startswith("'").any():
                frame[column] = frame[column].str.replace(_FORMULA_GUARD, "", regex=True)
        return frame


class Run(Result):
    """The results of `run`. Each table is read when it is first used."""

    _SUMMARY = "summary.json"

    @cached_property
    def apps(self) -> DataFrame:
        return self._table("apps")

    @cached_property
    def queues(self) -> DataFrame:
        return self._table("queues")

    @cached_property
    def nodes(self) -> DataFrame:
        return self._table("nodes")

    @cached_property
    def heartbeats(self) -> DataFrame:
        return self._table("heartbeats", "heartbeats=True")

    @cached_property
    def decisions(self) -> DataFrame:
        return self._table("decisions", "decisions=True")


class Comparison(Result):
    """The results of `compare`."""

    _SUMMARY = "compare.json"

    @cached_property
    def variants(self) -> DataFrame:
        """A row for each variant."""
        return self._table("compare")

    @cached_property
    def changes(self) -> DataFrame:
        """How all apps and each queue fare, against the first variant."""
        return self._table("changes")

    @cached_property
    def growth(self) -> DataFrame:
        return self._table("growth", 'flags=["--growth"]')


class Sweep(Result):
    """The results of `sweep`."""

    _SUMMARY = "sweep.json"

    @cached_property
    def runs(self) -> DataFrame:
        return self._table("runs")

    @cached_property
    def means(self) -> DataFrame:
        return self._table("means")

    @cached_property
    def differences(self) -> DataFrame:
        """Paired by seed, with intervals."""
        return self._table("differences", "several seeds")

    @cached_property
    def apps(self) -> DataFrame:
        return self._table("apps", "apps=True")


def is_complete(folder: Path, kind: type[Result]) -> bool:
    return (folder / kind._SUMMARY).is_file() and not (folder / "INCOMPLETE").exists()


def load(folder: str | os.PathLike[str]) -> Run | Comparison | Sweep:
    """Opens the folder that a `run`, `compare` or `sweep` wrote."""
    path = Path(folder).absolute()
    for kind in (Run, Comparison, Sweep):
        if is_complete(path, kind):
            return kind(path)
    raise Error(f"{folder} holds no finished run, comparison or sweep")
