#!/usr/bin/env python3
"""Checks yarnsim on a folder of public traces: shared-traces.py BINARY DATA_FOLDER [--no-run]

The folder's README.md has a table of counts that were computed independently. For each trace in it,
`inspect` must agree with those counts, and `run` must replay it to the end or refuse it with a reason.
"""

import argparse
import json
import math
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# What was counted, yarnsim's figure, and the README's.
Comparison = tuple[str, Any, Any]

# Sizes and times are rounded to whole MB and ms.
TOLERANCE = {
    "MB-seconds": 1e-3,
    "vcore-seconds": 1e-5,
    "task-seconds": 1e-8,
    "machine": 1e-5,
}
NODE_COUNTS = {
    "FB-2009": "600",
    "FB-2010": "3000",
    "task_events": "6000",
    "yarn-rest": "100",
}


@dataclass
class Trace:
    binary: Path
    path: Path
    facts: str

    def yarnsim(self, *words: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.binary, *words], capture_output=True, text=True, check=False
        )

    def output(self, command: str, *words: str) -> str:
        done = self.yarnsim(command, self.path, *words)
        if done.returncode != 0:
            raise ValueError(done.stderr.strip())
        return done.stdout

    def inspect(self, *words: str) -> Any:
        return json.loads(self.output("inspect", "--json", *words))

    def fact(self, label: str) -> float:
        found = re.search(
            rf"(?:^|[;(,] ?){re.escape(label)} (\d+(?:\.\d+)?)", self.facts
        )
        if not found:
            raise ValueError(f"the README has no figure for `{label}`")
        return float(found[1])

    def compare(self, figures: dict[str, Any]) -> Iterator[Comparison]:
        return ((label, ours, self.fact(label)) for label, ours in figures.items())


def skipped(seen: Any, words: str) -> int:
    return sum(
        rows["count"] for rows in seen["skipped_by_reason"] if words in rows["reason"]
    )


def submits(trace: Trace, seen: Any, unit_ms: int, rebased: bool = False) -> Comparison:
    first, last = map(int, re.findall(r"submit (\d+)\.\.(\d+)", trace.facts)[0])
    start = first if rebased else 0
    ours = [seen["first_submit_ms"], seen["last_submit_ms"]]
    return "submit", ours, [(first - start) * unit_ms, (last - start) * unit_ms]


def capacity(trace: Trace, seen: Any) -> Iterator[Comparison]:
    total = seen["capacity_at_start"]
    return trace.compare({"memory": total["memory_mb"], "vcores": total["vcores"]})


def sls(trace: Trace, seen: Any) -> Iterator[Comparison]:
    if trace.facts.startswith("racks"):
        yield from trace.compare(
            {"racks": seen["racks"], "node entries": seen["nodes"]}
        )
        yield from capacity(trace, seen)
        return
    jobs = seen["apps"] + skipped(seen, "no tasks")
    yield from trace.compare(
        {"jobs": jobs, "tasks": seen["tasks"], "task-seconds": seen["task_seconds"]}
    )
    declared = re.search(r'"num.nodes": *(\d+)', trace.path.read_text())
    yield (
        "hosts",
        seen["nodes"] - int(declared[1] if declared else 0),
        trace.fact("hosts"),
    )
    if seen["apps"]:
        yield submits(trace, seen, 1)
        queues = re.findall(
            r"(\S+) (\d+)", re.findall(r"queues ([^;]*)", trace.facts)[0]
        )
        yield "queues", seen["queues"], {name: int(count) for name, count in queues}


def rumen(trace: Trace, seen: Any) -> Iterator[Comparison]:
    yield "hosts", seen["nodes"], trace.fact("hosts")
    if trace.facts.startswith("racks"):
        yield "racks", seen["racks"], trace.fact("racks")
        return
    yield from trace.compare(
        {"jobs": seen["apps"], "task-seconds": seen["task_seconds"]}
    )
    yield "usable tasks", seen["tasks"], trace.fact("tasks with a usable last attempt")
    yield (
        "all tasks",
        seen["tasks"] + seen["skipped"],
        trace.fact("maps") + trace.fact("reduces"),
    )
    yield submits(trace, seen, 1, rebased=True)


def synth(trace: Trace, seen: Any) -> Iterator[Comparison]:
    return trace.compare(
        {"jobs": seen["apps"], "nodes": seen["nodes"], "racks": seen["racks"]}
    )


def swim(trace: Trace, seen: Any) -> Iterator[Comparison]:
    maps = sum(
        json.loads(line)["stages"][0].get("count", 1)
        for line in trace.output("convert").splitlines()
    )
    yield from trace.compare({"jobs": seen["apps"], "maps at 64 MiB": maps})
    yield submits(trace, seen, 1000)


def alibaba(trace: Trace, seen: Any) -> Iterator[Comparison]:
    if trace.facts.startswith("nodes"):
        total = seen["capacity_at_start"]
        yield from trace.compare(
            {"nodes": seen["nodes"], "memory_mib": total["memory_mb"]}
        )
        yield from trace.compare(
            {"cpu_milli": total["vcores"] * 1000, "GPUs": total["gpu_milli"] / 1000}
        )
        return
    yield from trace.compare(
        {"pods": seen["apps"] + seen["skipped"], "task-seconds": seen["task_seconds"]}
    )
    yield (
        "never scheduled",
        skipped(seen, "never scheduled"),
        trace.fact("never scheduled"),
    )
    yield submits(trace, seen, 1000)


def swf(trace: Trace, seen: Any) -> Iterator[Comparison]:
    yield from trace.compare(
        {"rows": seen["apps"] + seen["skipped"], "usable jobs": seen["apps"]}
    )
    yield from trace.compare(
        {"processors": seen["tasks"], "processor-seconds": seen["task_seconds"]}
    )
    yield "MaxProcs", seen["capacity_at_start"]["vcores"], trace.fact("MaxProcs")
    yield submits(trace, seen, 1000)


def google(trace: Trace, seen: Any) -> Iterator[Comparison]:
    if "machines" not in trace.facts:
        yield "apps from job events", seen["apps"], 0
    elif "tasks" in trace.facts:
        yield from trace.compare(
            {"closed runs": seen["tasks"], "task-seconds": seen["task_seconds"]}
        )
        yield from trace.compare({"ends without a start": skipped(seen, "no start")})
        yield from trace.compare({"runs left open": skipped(seen, "no end")})
    else:
        yield from trace.compare(
            {"machines": seen["nodes"], "present at time 0:": seen["nodes_at_start"]}
        )
        total = seen["capacity_at_start"]
        yield "machine", total["vcores"] / 640, trace.fact("CPU sum")
        yield "machine", total["memory_mb"] / 262144, trace.fact("memory sum")


def rest(trace: Trace, seen: Any) -> Iterator[Comparison]:
    if trace.facts.startswith("nodes"):
        yield "nodes", seen["nodes"], trace.fact("nodes")
        yield from capacity(trace, seen)
        return
    used = trace.inspect("--model", "rest.master=false")["resource_seconds"]
    yield "apps", seen["apps"], trace.fact("apps")
    yield from trace.compare({"MB-seconds": used["memory_mb"]})
    yield submits(trace, seen, 1, rebased=True)


CHECKS: dict[str, tuple[str, Callable[[Trace, Any], Iterator[Comparison]]]] = {
    "sls": ("sls", sls),
    "rumen": ("rumen", rumen),
    "synth": ("synth", synth),
    "swim": ("swim", swim),
    "alibaba-gpu-2023": ("alibaba", alibaba),
    "swf": ("swf", swf),
    "google-2011": ("google", google),
    "yarn-rest": ("yarn-rest", rest),
}


def refusal(done: subprocess.CompletedProcess[str]) -> str:
    errors = [line for line in done.stderr.splitlines() if line.startswith("error: ")]
    if done.returncode != 2 or not errors:
        raise ValueError(
            f"expected a refusal, got exit {done.returncode}: {done.stderr.strip()}"
        )
    return f"refused: {errors[0].rsplit(': ', 1)[-1]}"


def replay(trace: Trace, seen: Any) -> str:
    """A file with apps must run to its end. One without has nothing to replay."""
    count = next(
        (count for name, count in NODE_COUNTS.items() if name in str(trace.path)),
        "1000",
    )
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out")
        nodes = [] if seen["nodes"] else ["--nodes", count]
        done = trace.yarnsim(
            "run", "--trace", trace.path, *nodes, "--no-heartbeats", "--out", out
        )
        if done.returncode != 0 and not seen["apps"]:
            return refusal(done)
        if done.returncode != 0:
            raise ValueError(done.stderr.strip())
        finished = json.loads((out / "summary.json").read_text())["apps"]["finished"]
    if finished != seen["apps"]:
        raise ValueError(f"the run finished {finished} of {seen['apps']} apps")
    return f"replayed {finished} apps"


def check(trace: Trace, family: str, run: bool) -> str:
    if (
        trace.facts.startswith(("properties", "queues", "samples"))
        or trace.path.name == "jobruntime.csv"
    ):
        return refusal(trace.yarnsim("inspect", trace.path))
    name, comparisons = CHECKS[family]
    seen = trace.inspect()
    figures: list[Comparison] = [
        ("format", seen["format"], name),
        *comparisons(trace, seen),
    ]
    for label, ours, theirs in figures:
        close = label in TOLERANCE and math.isclose(
            ours, theirs, rel_tol=TOLERANCE[label]
        )
        if ours != theirs and not close:
            raise ValueError(f"{label}: yarnsim has {ours}, the README {theirs}")
    return f"{len(figures)} figures agree" + (f"; {replay(trace, seen)}" if run else "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--no-run", action="store_true", help="only inspect")
    args = parser.parse_args()
    rows = (
        line.split("|") for line in (args.data / "README.md").read_text().splitlines()
    )
    facts = {row[1].strip(" `"): row[4].strip() for row in rows if len(row) > 5}
    files = sorted(path for path in (args.data / "traces").rglob("*") if path.is_file())
    failures = 0
    for path in files:
        name = path.relative_to(args.data)
        try:
            trace = Trace(args.binary.resolve(), path, facts[name.as_posix()])
            print(
                f"ok    {name}: {check(trace, name.parts[1], not args.no_run)}",
                flush=True,
            )
        except (KeyError, ValueError) as error:
            failures += 1
            print(f"FAIL  {name}: {error}", flush=True)
    print(f"{len(files) - failures} of {len(files)} files pass")
    return 1 if failures or not files else 0


if __name__ == "__main__":
    sys.exit(main())
