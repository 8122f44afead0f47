#!/usr/bin/env python3
"""Writes a made-up week of a cluster's history, and times `yarnsim import` and a replay of it.

    benches/history-week.py FOLDER [--apps N] [--yarnsim BINARY]

100,000 apps make 5 GB: a rotated ResourceManager log with every app, job history for a tenth of them and
Spark event logs for another tenth. The lines, events and properties that yarnsim ignores are there too, in
about their usual share. The cluster has room for all, so the times are easy to replay. A folder that
exists is used as it is.
"""

import argparse
import heapq
import json
import os
import random
import subprocess
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

START_MS = 1_700_000_000_000
MS_BETWEEN_APPS = 7 * 86_400_000 // 100_000
NODES = 100
LOG_BYTES = 256 << 20
LOGGER = "org.apache.hadoop.yarn.server.resourcemanager."
SIZE = "<memory:2048, vCores:1>"
STATES = [
    "NEW_SAVING",
    "SUBMITTED",
    "SCHEDULED",
    "ALLOCATED_SAVING",
    "ALLOCATED",
    "LAUNCHED",
]


@dataclass
class Container:
    name: str
    allocated_ms: int
    ended_ms: int

    @property
    def acquired_ms(self) -> int:
        return self.allocated_ms + 500


@dataclass
class App:
    number: str
    kind: str
    queue: str
    user: str
    submit_ms: int
    finish_ms: int
    master: Container
    workers: list[Container]

    @property
    def name(self) -> str:
        return f"application_{self.number}"


def make_app(index: int, draw: random.Random) -> App:
    number, submit_ms = (
        f"{START_MS}_{index + 1:04}",
        START_MS + (index + 1) * MS_BETWEEN_APPS,
    )
    kind = "SPARK" if index % 10 == 1 else "TEZ" if index % 2 else "MAPREDUCE"
    run_ms = draw.randrange(30_000, 200_000)
    workers = [
        Container(
            f"container_{number}_01_{worker + 2:06}",
            submit_ms + 5500 + worker,
            submit_ms
            + 6000
            + run_ms
            - (0 if kind == "SPARK" else draw.randrange(run_ms // 2)),
        )
        for worker in range(draw.randrange(2, 20))
    ]
    finish_ms = max(worker.ended_ms for worker in workers) + 500
    master = Container(
        f"container_{number}_01_000001", submit_ms + 100, finish_ms + 1000
    )
    queue, user = draw.choice(["etl", "adhoc"]), f"user{draw.randrange(40)}"
    return App(number, kind, queue, user, submit_ms, finish_ms, master, workers)


def log_lines(app: App, draw: random.Random) -> list[tuple[int, str]]:
    attempt = f"appattempt_{app.number}_000001"
    state = f"rmapp.RMAppImpl: {app.name} State change from"
    lines = [
        (app.submit_ms, f"{state} NEW to NEW_SAVING on event = START"),
        (
            app.submit_ms + 4000,
            f"{state} ACCEPTED to RUNNING on event = ATTEMPT_REGISTERED",
        ),
        (
            app.submit_ms + 6500,
            f"scheduler.AppSchedulingInfo: checking for deactivate of application :{app.name}",
        ),
        (
            app.finish_ms,
            f"{state} RUNNING to FINAL_SAVING on event = ATTEMPT_UNREGISTERED",
        ),
    ]
    for at_ms in range(app.submit_ms, app.submit_ms + 5):
        lines += [
            (
                at_ms,
                f"rmapp.attempt.RMAppAttemptImpl: {attempt} State change from NEW to {to}",
            )
            for to in STATES
        ]
    containers = [app.master, *app.workers]
    for it in containers:
        moved = f"rmcontainer.RMContainerImpl: {it.name} Container Transitioned from"
        audit = (
            f"RMAuditLogger: USER={app.user}\tOPERATION=AM {{}} Container\tTARGET=SchedulerApp\tRESULT=SUCCESS"
            f"\tAPPID={app.name}\tCONTAINERID={it.name}\tRESOURCE={SIZE}\tQUEUENAME={app.queue}"
        )
        assigned = (
            f"scheduler.common.fica.FiCaSchedulerNode: Assigned container {it.name} of capacity {SIZE} on host "
            f"node{draw.randrange(NODES)}:8041, which has 1 containers, {SIZE} used and "
            "<memory:14336, vCores:7> available after allocation"
        )
        lines += [
            (
                it.allocated_ms,
                f"scheduler.capacity.LeafQueue: assignedContainer application attempt={attempt}",
            ),
            (
                it.allocated_ms,
                f"scheduler.capacity.ParentQueue: assignedContainer queue=root used={SIZE}",
            ),
            (it.allocated_ms, f"{moved} NEW to ALLOCATED"),
            (it.allocated_ms, assigned),
            (it.allocated_ms, audit.format("Allocated")),
            (it.acquired_ms, f"{moved} ALLOCATED to ACQUIRED"),
            (it.acquired_ms + 200, f"{moved} ACQUIRED to RUNNING"),
            (it.ended_ms, f"{moved} RUNNING to COMPLETED"),
            (it.ended_ms, audit.format("Released")),
        ]
    seconds = sum(it.ended_ms - it.allocated_ms for it in containers) // 1000
    summary = (
        f"RMAppManager$ApplicationSummary: appId={app.name},name=job-{app.number},user={app.user},"
        f"queue=root.{app.queue},state=FINISHED,submitTime={app.submit_ms},startTime={app.submit_ms},"
        f"launchTime={app.master.allocated_ms},finishTime={app.finish_ms},finalStatus=SUCCEEDED,"
        f"memorySeconds={seconds * 2048},vcoreSeconds={seconds},applicationType={app.kind},"
        f"totalAllocatedContainers={len(containers)}"
    )
    return [*lines, (app.master.ended_ms, summary)]


@lru_cache(maxsize=1)
def date(second: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(second))


class RotatedLog:
    """Writes lines in order of time, and starts a new file when one is full."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.files, self.bytes = folder, 0, 0
        self.file = (folder / "resourcemanager.log").open("w")
        self.waiting: list[tuple[int, str]] = []

    def add(self, lines: list[tuple[int, str]]) -> None:
        for line in lines:
            heapq.heappush(self.waiting, line)

    def write_until(self, until_ms: float) -> None:
        while self.waiting and self.waiting[0][0] < until_ms:
            at_ms, message = heapq.heappop(self.waiting)
            self.bytes += self.file.write(
                f"{date(at_ms // 1000)},{at_ms % 1000:03} INFO {LOGGER}{message}\n"
            )
            if self.bytes >= LOG_BYTES:
                self.file.close()
                self.files, self.bytes = self.files + 1, 0
                self.file = (self.folder / f"resourcemanager.log.{self.files}").open(
                    "w"
                )


def avro(value: int | str) -> bytes:
    if isinstance(value, str):
        return avro(len(value)) + value.encode()
    rest, out = value << 1, bytearray()
    while rest > 127:
        out.append(rest & 127 | 128)
        rest >>= 7
    return bytes([*out, rest])


def record(name: str, /, **fields: Any) -> dict[str, Any]:
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": key, "type": it} for key, it in fields.items()],
    }


JOB_EVENTS = [
    "JOB_SUBMITTED",
    "JOB_INITED",
    "MAP_ATTEMPT_STARTED",
    "MAP_ATTEMPT_FINISHED",
    "TASK_FINISHED",
    "JOB_FINISHED",
]
COUNTER = record("Counter", name="string", displayName="string", value="long")
SCHEMA = record(
    "Event",
    type={"type": "enum", "name": "EventType", "symbols": JOB_EVENTS},
    event=[
        record("Submitted", jobid="string", submitTime="long"),
        record("Inited", launchTime="long"),
        record("Started", attemptId="string", startTime="long", containerId="string"),
        record(
            "Finished",
            attemptId="string",
            finishTime="long",
            counters={"type": "array", "items": COUNTER},
        ),
        record("TaskFinished", counters={"type": "array", "items": "Counter"}),
        record("JobFinished", finishTime="long"),
    ],
)
COUNTERS = (
    avro(25)
    + b"".join(
        avro(f"BYTES_READ_{n}") + avro(f"Number of bytes read, {n}") + avro(n << 20)
        for n in range(25)
    )
) + avro(0)
PROPERTY = "<property><name>{}</name><value>{}</value><final>false</final><source>job.xml</source></property>\n"
JOB_CONF = "".join(
    PROPERTY.format(f"{key}.setting.{n}", n)
    for n in range(300)
    for key in ("mapreduce", "dfs", "yarn")
)


def write_job(app: App, folder: Path) -> None:
    def event(kind: int, *values: int | str) -> bytes:
        return avro(kind) * 2 + b"".join(map(avro, values))

    events = [
        event(0, f"job_{app.number}", app.submit_ms),
        event(1, app.submit_ms + 4100),
    ]
    for task, it in enumerate(app.workers):
        attempt = f"attempt_{app.number}_m_{task:06}_0"
        events.append(event(2, attempt, it.acquired_ms + 200, it.name))
        events.append(
            event(3, attempt, it.ended_ms - 200) + COUNTERS + event(4) + COUNTERS
        )
    events.append(event(5, app.finish_ms - 100))
    header = f"Avro-Binary\n{json.dumps(SCHEMA)}\n".encode()
    (folder / f"job_{app.number}.jhist").write_bytes(header + b"".join(events))
    (folder / f"job_{app.number}_conf.xml").write_text(
        f"<configuration>\n{JOB_CONF}</configuration>\n"
    )


METRICS = json.dumps(
    [
        {"ID": n, "Name": f"internal.metrics.metric{n}", "Update": n, "Value": n}
        for n in range(30)
    ]
)


def write_spark(app: App, folder: Path) -> None:
    def event(name: str, fields: dict[str, Any]) -> str:
        return json.dumps(
            {"Event": f"SparkListener{name}"} | fields, separators=(",", ":")
        )

    ready_ms, waves = app.submit_ms + 9000, 4
    task_ms = (app.workers[0].ended_ms - ready_ms) // waves
    properties = {f"spark.setting.{n}": "value" for n in range(50)} | {
        "spark.executor.instances": str(len(app.workers)),
        "spark.submit.deployMode": "cluster",
    }
    lines = [
        event("EnvironmentUpdate", {"Spark Properties": properties}),
        event(
            "ApplicationStart", {"App ID": app.name, "Timestamp": app.submit_ms + 2000}
        ),
    ]
    for number, it in enumerate(app.workers):
        info = {"Total Cores": 1, "Log Urls": {"stdout": f"logs/{it.name}/stdout"}}
        lines.append(
            event(
                "ExecutorAdded",
                {
                    "Timestamp": ready_ms,
                    "Executor ID": str(number),
                    "Executor Info": info,
                },
            )
        )
    lines.append(
        event("JobStart", {"Job ID": 0, "Submission Time": ready_ms, "Stage IDs": [0]})
    )
    lines.append(
        event(
            "StageSubmitted",
            {"Stage Info": {"Stage ID": 0, "Submission Time": ready_ms}},
        )
    )
    for index in range(waves * len(app.workers)):
        wave, executor = divmod(index, len(app.workers))
        launch_ms = ready_ms + wave * task_ms
        task = {
            "Index": index,
            "Launch Time": launch_ms,
            "Finish Time": launch_ms + task_ms,
            "Executor ID": str(executor),
        }
        fields = {"Stage ID": 0, "Task Info": task}
        lines.append(event("TaskStart", fields))
        ended = event("TaskEnd", fields | {"Task End Reason": {"Reason": "Success"}})
        lines.append(f'{ended[:-1]},"Task Metrics":{METRICS}}}')
    lines.append(event("ApplicationEnd", {"Timestamp": app.finish_ms - 100}))
    (folder / f"{app.name}_1").write_text("\n".join(lines) + "\n")


def generate(folder: Path, apps: int) -> None:
    folder.mkdir(parents=True)
    draw, log = random.Random(1), RotatedLog(folder)
    joined = (
        "ResourceTrackerService: NodeManager from node node{0}(cmPort: 8041 httpPort: 8042) registered with "
        "capability: <memory:16384, vCores:8>, assigned nodeId node{0}:8041"
    )
    log.add([(START_MS, joined.format(node)) for node in range(NODES)])
    for index in range(apps):
        app = make_app(index, draw)
        log.write_until(app.submit_ms)
        log.add(log_lines(app, draw))
        if index % 10 < 2:
            inner = folder / app.kind.lower() / f"{index // 5000:06}"
            inner.mkdir(parents=True, exist_ok=True)
            (write_spark if app.kind == "SPARK" else write_job)(app, inner)
    log.write_until(float("inf"))
    log.file.close()
    (folder / "conf").mkdir()
    settings = {"queues": "etl,adhoc", "etl.capacity": 50, "adhoc.capacity": 50}
    queues = "".join(
        PROPERTY.format(f"yarn.scheduler.capacity.root.{key}", it)
        for key, it in settings.items()
    )
    (folder / "conf/capacity-scheduler.xml").write_text(
        f"<configuration>\n{queues}</configuration>\n"
    )


def timed(*command: str | Path) -> tuple[float, float]:
    """The seconds and the peak MiB of a command."""
    start = time.monotonic()
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    if status != 0:
        raise SystemExit(f"`{command[1]}` failed")
    return time.monotonic() - start, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--apps", type=int, default=100_000)
    parser.add_argument(
        "--yarnsim",
        type=Path,
        help="the program to time; without it the files are only written",
    )
    options = parser.parse_args()
    history, trace = options.folder / "history", options.folder / "week.jsonl"
    if not history.exists():
        generate(history, options.apps)
    megabytes = (
        sum(path.stat().st_size for path in history.rglob("*") if path.is_file()) / 1e6
    )
    print(f"{megabytes:.0f} MB in {history}", flush=True)
    if options.yarnsim:
        common = ("--conf", history / "conf", "--force", "--out")
        seconds, peak = timed(options.yarnsim, "import", history, *common, trace)
        replay = timed(
            options.yarnsim,
            "run",
            "--trace",
            trace,
            "--no-heartbeats",
            *common,
            options.folder / "run",
        )
        print(
            f"import: {seconds:.1f} s, {megabytes / seconds:.0f} MB/s, {peak:.0f} MiB"
        )
        print(f"replay: {replay[0]:.1f} s, {replay[1]:.0f} MiB")


if __name__ == "__main__":
    main()
