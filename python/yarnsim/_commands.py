"""`run`, `compare` and `sweep`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Unpack

from ._job import AnyPolicy, FilePath, Job, Options, Scenario, instance, several, written
from ._results import Comparison, Run, Sweep

Policies = Iterable[AnyPolicy] | Mapping[str, AnyPolicy]


def run(
    scenario: Scenario | None = None,
    policy: AnyPolicy | None = None,
    *,
    heartbeats: bool = True,
    decisions: bool = False,
    **options: Unpack[Options],
) -> Run:
    """Runs a scenario, or replays a `trace`.

    A policy in Python decides in this process, so it can be debugged, and read afterwards.
    """
    job = Job("run", scenario, options)
    job.add("no_heartbeats", not heartbeats)
    job.add("decisions", decisions)
    if policy is None or isinstance(policy, str):
        job.add("policy", policy)
        return job.finish(Run)
    try:
        job.converse(instance(policy)).hold()
    except BaseException:
        job.abandon()
        raise
    return job.finish(Run)


def compare(
    scenario: Scenario | None = None,
    policies: Policies = (),
    *,
    variants: Mapping[str, Mapping[str, object]] | None = None,
    confs: Mapping[str, FilePath | Sequence[FilePath]] | None = None,
    policy: AnyPolicy | None = None,
    by_user: bool = False,
    **options: Unpack[Options],
) -> Comparison:
    """Runs variants on one workload: one for each policy, set of changes and configuration."""
    job = Job("compare", scenario, options)
    job.add("policies", job.enlist(policies))
    job.add("policy", policy and job.enlist([policy]))
    for name, changes in (variants or {}).items():
        job.add("variant", f"{name}:" + ",".join(f"{k}={written(v)}" for k, v in changes.items()))
    for name, files in (confs or {}).items():
        job.add("confs", f"{name}=" + ",".join(map(str, several(files))))
    job.add("by_user", by_user)
    return job.finish(Comparison)


def sweep(
    scenario: Scenario | None = None,
    policies: Policies = (),
    *,
    vary: Mapping[str, str | Iterable[object]] | None = None,
    seeds: int | Iterable[int] = 1,
    baseline: Mapping[str, object] | None = None,
    policy: AnyPolicy | None = None,
    queues: Sequence[str] = (),
    apps: bool = False,
    jobs: int | None = None,
    **options: Unpack[Options],
) -> Sweep:
    """Runs every combination of the policies and the values, once for each seed.

    The values of a key are a list, or text as `--vary` takes it, such as `"10..40:10"`.
    """
    job = Job("sweep", scenario, options)
    if names := job.enlist(policies):
        job.add("vary", "policy=" + ",".join(names))
    job.add("policy", policy and job.enlist([policy]))
    for key, values in (vary or {}).items():
        listed = values if isinstance(values, str) else ",".join(map(written, values))
        job.add("vary", f"{key}={listed}")
    if isinstance(seeds, Iterable):
        # A lone number would be read as how many.
        job.add("seeds", ",".join(f"{seed}..{seed}" for seed in seeds))
    else:
        job.add("seeds", seeds)
    job.add("baseline", baseline)
    job.add("queue", queues)
    job.add("apps", apps)
    job.add("jobs", jobs)
    return job.finish(Sweep)
