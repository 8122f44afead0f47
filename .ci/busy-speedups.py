#!/usr/bin/env python3
"""Measures how far a busy core moves the speed-ups of `compare`: busy-speedups.py BINARY [--write]

It exits 1 if one moves by over 10%. --write puts the table in docs/compare.md.
Run this on a quiet machine, with a release build.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs" / "compare.md"
SCENARIOS = ["yarn-1889", "yarn-4690", "yarn-6947", "yarn-11968", "aurora-1802"]
FIGURES = {"speedup": "whole time", "heartbeat_speedup": "heartbeats"}
TOLERANCE = 0.10


def speedups(binary: str, scenario: str) -> dict[tuple[str, str], float]:
    """By variant and figure, with the default flags."""
    with tempfile.TemporaryDirectory() as folder:
        command = [binary, "compare", f"slowdowns/{scenario}", "--out", folder]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        found = json.loads((Path(folder) / "compare.json").read_text(encoding="utf-8"))
    return {
        (variant["name"], label): variant[key]["value"]
        for variant in found["variants"][1:]
        for key, label in FIGURES.items()
    }


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["--write"]):
        sys.exit(__doc__)
    rows = [
        "| scenario | variant | speed-up of | quiet | busy | change |",
        "| --- | --- | --- | --: | --: | --: |",
    ]
    print(*rows, sep="\n")
    largest = 0.0
    for scenario in SCENARIOS:
        quiet = speedups(sys.argv[1], scenario)
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as load:
            try:
                busy = speedups(sys.argv[1], scenario)
            finally:
                load.kill()
        for (variant, figure), before in quiet.items():
            after = busy[variant, figure]
            change = after / before - 1
            largest = max(largest, abs(change))
            cells = f"{before:,.2f}x | {after:,.2f}x | {change:+.1%}"
            rows.append(f"| {scenario} | {variant} | {figure} | {cells} |")
            print(rows[-1], flush=True)
    if sys.argv[2:]:
        table = "\n".join(["<!-- busy -->", *rows, "<!-- end -->"])
        page = PAGE.read_text(encoding="utf-8")
        section = re.compile(r"<!-- busy -->.*?<!-- end -->", re.DOTALL)
        PAGE.write_text(section.sub(table, page), encoding="utf-8")
    sys.exit(largest > TOLERANCE)


if __name__ == "__main__":
    main()
