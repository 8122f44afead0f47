#!/usr/bin/env python3
"""Opens reports in headless Chromium: wide and light, then narrow and dark.

A report fails on a console message, a request for anything but itself, a chart that did not draw or
does not answer the mouse, the keys or a finger, a search that does not work, or a page wider than its
window. Each is also printed on A4, and fails if the PDF's text lacks a chart's last tick or a table's last
column. Chromium is driven over its DevTools pipe.
"""

import argparse
import base64
import json
import math
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import unicodedata
from pathlib import Path
from typing import Any

SECONDS_PER_REPORT = 120
WINDOWS = {"wide": (1280, "light"), "narrow": (390, "dark")}
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--hide-scrollbars",
    "--remote-debugging-pipe",
]
# A4 within its margins.
PAPER_WIDTH = 718
FAULTS = """(() => {
  const isPainted = ({ plot: { ctx, bbox } }) => {
    const pixels = ctx.getImageData(bbox.left, bbox.top, bbox.width, bbox.height + 2).data;
    // The grid is grey, and series have colours.
    return pixels.some((red, at) => at % 4 === 0 && pixels[at + 3] > 99 && Math.abs(red - pixels[at + 2]) > 40);
  };
  const hasTicks = ({ _values: labels }) => labels?.length && !/NaN|Infinity|undefined/.test(labels);
  const blank = views.filter((view) => !(view.plot.axes.every(hasTicks) && isPainted(view)));
  const finds = (search) => {
    const rows = [...search.closest(".card").querySelector("tbody").rows];
    const shown = (text) => ((search.value = text), search.oninput(), rows.filter((row) => row.offsetHeight));
    const found = shown(rows.at(-1).cells[0].textContent);
    return found.includes(rows.at(-1)) && !shown("no such row").length && shown("").length === rows.length;
  };
  return [
    ...(views.length ? [] : ["there is no chart"]),
    ...blank.map((view) => `a chart did not draw: ${view.chart.title}`),
    ...([...document.querySelectorAll("input")].every(finds) ? [] : ["a table's search does not work"]),
    ...(document.documentElement.scrollWidth > innerWidth ? ["the page is wider than its window"] : []),
  ];
})()"""
CUT_OFF = """[...document.querySelectorAll("canvas, table, .remarks")]
  .filter((part) => part.getBoundingClientRect().right > part.closest(".card, body").getBoundingClientRect().right
    || part.closest(".scroll")?.scrollHeight > part.closest(".scroll")?.clientHeight)
  .map((part) => `this is cut off on paper: ${part.closest(".card, body").textContent.trim().slice(0, 40)}`)"""
# Each chart's ticks along the bottom, and each row of each table up to its last column.
PRINTED = """[
  views.map(({ chart, plot }) => [`the ticks of ${chart.title}`, plot.axes[0]._values.join(" ")]),
  [...document.querySelectorAll(".table tr")].filter((row) => row.cells.length)
    .map((row) => ["a table's row", [...row.cells].map((cell) => cell.textContent).join(" ")]),
]"""
# Styles that push the right end of charts and of tables off the paper, to show that the check can fail.
TOO_WIDE = {
    "the ticks of": "canvas { min-width: 2000px } .card { overflow: hidden }",
    "a table's row": ".table table { min-width: 2000px } .card { overflow: hidden }",
}
# Zooms each chart, turns its log scale and its first series on or off, and looks for a value off its top.
OFF_THE_TOP = """(async () => {
  const faults = [];
  for (const view of views) {
    const zoom = () => view.zoom([0.3, 0.6].map((part) => part * view.plot.over.clientWidth));
    const hide = () => view.figure.querySelectorAll(".u-series th")[1].click();
    for (const act of [zoom, () => view.log.click(), hide, () => view.reset.click()]) {
      await act();
      const { data: [xs, ...all], series, scales: { x, y } } = view.plot;
      const shown = all.filter((_, index) => series[index + 1].show);
      if (shown.some((ys) => ys.some((value, at) => xs[at] >= x.min && xs[at] <= x.max && value > y.max))) {
        faults.push(`a series leaves its chart: ${view.chart.title}`);
      }
    }
    if (view.plot.series[1].show) faults.push(`a legend hides nothing: ${view.chart.title}`);
  }
  return faults;
})()"""
FIRST_CHART = """new Promise(requestAnimationFrame).then(() => {
  const { plot, figure, chart, stepped } = views[0];
  const { x, y, width, height } = plot.over.getBoundingClientRect();
  const { min, max } = plot.scales.x;
  const readOut = figure.querySelector(".u-value").textContent;
  // A step's read-out names the time pointed at, and not that of the sample before it.
  const isExact = !stepped || readOut === show(chart.x, plot.posToVal(plot.cursor.left, "x"));
  return { x, y: y + height / 2, width, min, max, readOut, isExact };
})"""


def letters(text: str) -> str:
    """Text without its ligatures and blanks, so that it is the same wherever it wraps."""
    return "".join(unicodedata.normalize("NFKC", text).split())


class Browser:
    def __init__(self, program: str, profile: str) -> None:
        flags = [*FLAGS, f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        # Chromium takes commands on descriptor 3 and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 0</dev/null 1>&2', "sh", program, *flags]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self.unread = b""
        self.events: list[dict[str, Any]] = []
        self.session: dict[str, str] = {}

    def receive(self) -> Any:
        assert self.process.stdout
        while b"\0" not in self.unread:
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            if not more:
                sys.exit("Chromium quit")
            self.unread += more
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def call(self, method: str, **params: Any) -> Any:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"id": 1, "method": method, "params": params, **self.session}).encode())
        self.process.stdin.write(b"\0")
        self.process.stdin.flush()
        while "id" not in (message := self.receive()):
            self.events.append(message)
        if "error" in message:
            sys.exit(f"{method}: {message['error']}")
        return message["result"]

    def evaluate(self, script: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in answer:
            sys.exit(f"the check itself failed: {answer['exceptionDetails']}")
        return answer["result"].get("value")

    def attach(self) -> None:
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        for domain in ["Page", "Runtime", "Log", "Network"]:
            self.call(f"{domain}.enable")

    def resize(self, width: int) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False)

    def load(self, url: str, width: int, scheme: str) -> None:
        self.resize(width)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events.clear()
        self.call("Page.navigate", url=url)
        while not any(event["method"] == "Page.loadEventFired" for event in self.events):
            self.events.append(self.receive())
        self.evaluate("new Promise(requestAnimationFrame).then(() => new Promise(requestAnimationFrame))")

    def screenshot(self, path: Path, width: int) -> None:
        height = self.evaluate("document.documentElement.scrollHeight")
        clip = {"x": 0, "y": 0, "width": width, "height": height, "scale": 1}
        image = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        path.write_bytes(base64.b64decode(image["data"]))

    def try_first_chart(self) -> list[str]:
        """Taps it, drags across it, and pans against its end."""
        self.evaluate("views[0].figure.scrollIntoView({ block: 'center' })")
        whole = self.evaluate(FIRST_CHART)
        start, end = ({"x": whole["x"] + part * whole["width"], "y": whole["y"]} for part in (0.4, 0.8))
        self.call("Input.dispatchTouchEvent", type="touchStart", touchPoints=[start])
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        tapped = self.evaluate(FIRST_CHART)
        for kind, place in [("Moved", start), ("Pressed", start), ("Moved", end), ("Released", end)]:
            self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", button="left", clickCount=1, **place)
        zoomed = panned = self.evaluate(FIRST_CHART)
        for _ in range(8):
            self.call("Input.dispatchKeyEvent", type="keyDown", key="ArrowRight")
            panned = self.evaluate(FIRST_CHART)
        width = [view["max"] - view["min"] for view in (zoomed, panned)]
        keeps_width = math.isclose(*width) or math.isclose(zoomed["max"] * panned["min"], panned["max"] * zoomed["min"])
        checks = {
            "keeps no read-out after a tap": tapped["readOut"] != whole["readOut"],
            "reads out another time than the one tapped": tapped["isExact"],
            "does not zoom": whole["min"] < zoomed["min"] < zoomed["max"] < whole["max"],
            "does not pan to its end": math.isclose(panned["max"], whole["max"]) and keeps_width,
        }
        return [f"the first chart {fault}" for fault, passed in checks.items() if not passed]

    def print(self, pdf: Path) -> list[str]:
        """What is missing from the PDF, or overflows its box on paper."""
        pdf.write_bytes(base64.b64decode(self.call("Page.printToPDF", paperWidth=8.27, paperHeight=11.69)["data"]))
        text = letters(subprocess.check_output(["pdftotext", "-raw", "-enc", "UTF-8", pdf, "-"], encoding="utf-8"))
        self.resize(PAPER_WIDTH)
        self.call("Emulation.setEmulatedMedia", media="print")
        self.evaluate("dispatchEvent(new Event('beforeprint'))")
        faults = list(self.evaluate(CUT_OFF))
        for parts in self.evaluate(PRINTED):
            # Charts share their ticks, so each must be found after the one before.
            start = 0
            for name, expected in parts:
                if (found := text.find(letters(expected), start)) < 0:
                    faults.append(f"the PDF lacks {name}: {expected}")
                else:
                    start = found + len(letters(expected))
        return faults

    def complaints(self, url: str) -> list[str]:
        found = []
        for event in self.events:
            method, params = event["method"], event.get("params", {})
            if method == "Runtime.exceptionThrown":
                found.append(f"console: {params['exceptionDetails']['exception'].get('description')}")
            elif method == "Runtime.consoleAPICalled":
                found.append(f"console: {[value.get('value') for value in params['args']]}")
            elif method == "Log.entryAdded" and params["entry"]["level"] in ("warning", "error"):
                found.append(f"console: {params['entry']['text']}")
            elif method == "Network.requestWillBeSent" and params["request"]["url"] not in (url, "data:,"):
                found.append(f"request: {params['request']['url']}")
        return found


def check(browser: Browser, report: Path, screenshots: bool, scratch: Path) -> list[str]:
    url = report.resolve(strict=True).as_uri()
    found = []
    for name, (width, scheme) in WINDOWS.items():
        browser.load(url, width, scheme)
        faults = browser.evaluate(FAULTS)
        if screenshots:
            browser.screenshot(report.with_name(f"{name}.png"), width)
        faults = faults or browser.try_first_chart() + browser.evaluate(OFF_THE_TOP)
        found += [f"{report}, {name}: {fault}" for fault in faults + browser.complaints(url)]
    browser.load(url, *WINDOWS["wide"])
    faults = browser.print(report.with_suffix(".pdf") if screenshots else scratch)
    return found + [f"{report}, printed: {fault}" for fault in faults + browser.complaints(url)]


def check_itself(browser: Browser, report: Path, scratch: Path) -> list[str]:
    """A report whose charts or tables are made too wide must fail in print."""
    found = []
    for name, style in TOO_WIDE.items():
        browser.load(report.resolve().as_uri(), *WINDOWS["wide"])
        browser.evaluate(f"document.querySelector('style').append({json.dumps(style)})")
        if not any(fault.startswith(f"the PDF lacks {name}") for fault in browser.print(scratch)):
            found.append(f"{report}: the check of the PDF passes even with `{style}`")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path)
    parser.add_argument("--screenshots", action="store_true", help="write wide.png, narrow.png and a PDF beside each")
    arguments = parser.parse_args()
    program = shutil.which(os.environ.get("CHROMIUM", "chromium")) or sys.exit("chromium is not on PATH")
    if not shutil.which("pdftotext"):
        sys.exit("pdftotext is not on PATH; it is a part of poppler-utils")
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("Chromium did not answer in time"))
    signal.alarm(SECONDS_PER_REPORT * len(arguments.reports))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = Browser(program, profile)
        try:
            browser.attach()
            scratch = Path(profile, "printed.pdf")
            faults = check_itself(browser, arguments.reports[0], scratch)
            for report in arguments.reports:
                faults += check(browser, report, arguments.screenshots, scratch)
        finally:
            browser.process.terminate()
            browser.process.wait()
    if faults:
        sys.exit("\n".join(faults))
    print(f"{len(arguments.reports)} reports opened and printed cleanly")


if __name__ == "__main__":
    main()
