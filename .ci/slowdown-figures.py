#!/usr/bin/env python3
"""Measures the figures of docs/slowdowns.md anew: slowdown-figures.py BINARY

Each table there stands between `<!-- compare ARGUMENTS: LABEL; LABEL -->` and `<!-- end -->`.
Run this on a quiet machine, with a release build.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs" / "slowdowns.md"
SECTION = re.compile(r"(<!-- compare (.*?): (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(binary: str, arguments: str, labels: list[str]) -> str:
    """The table of compare.md whose title is the first label, or else the rows with these labels."""
    with tempfile.TemporaryDirectory() as folder:
        command = [binary, "compare", *arguments.split(), "--out", folder]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        blocks = (Path(folder) / "compare.md").read_text(encoding="utf-8").split("\n\n")
    tables = [
        block.replace("\\_", "_").splitlines()
        for block in blocks
        if block.startswith("|")
    ]
    whole = next(
        (lines for lines in tables if lines[0].startswith(f"| {labels[0]} |")), None
    )
    if whole:
        return "\n".join(whole)
    header, rule = next(t for t in tables if t[0].startswith("| scheduler time |"))[:2]
    rows = [line for lines in tables for line in lines[2:]]
    chosen = [
        next(row for row in rows if row.startswith(f"| {label} |")) for label in labels
    ]
    return "\n".join(
        [re.sub(r"^\| .*? \|", "| |", header), rule, *chosen]
    )


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)

    def measured(section: re.Match[str]) -> str:
        print(section[2], flush=True)
        return f"{section[1]}{table(sys.argv[1], section[2], section[3].split('; '))}\n{section[4]}"

    PAGE.write_text(
        SECTION.sub(measured, PAGE.read_text(encoding="utf-8")), encoding="utf-8"
    )


if __name__ == "__main__":
    main()
