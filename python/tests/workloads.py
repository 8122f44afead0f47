"""Scenarios for the tests."""

import random


def node(name, memory_mb=4096, vcores=4, **more):
    size = {"memory_mb": memory_mb, "vcores": vcores}
    return {"at_ms": 0, "event": "node_add", "node": name, "resources": size, **more}


def stage(count=1, duration_ms=5000, memory_mb=1024, **more):
    size = {"memory_mb": memory_mb, "vcores": 1}
    return {"count": count, "resources": size, "duration_ms": duration_ms, **more}


def app(name, *stages, at_ms=0, **more):
    return {"at_ms": at_ms, "event": "app_submit", "app": name, "stages": stages, **more}


def scenario(*events):
    return {"workload": [{"events": sorted(events, key=lambda event: event["at_ms"])}]}


def random_scenario(seed):
    """Mixed nodes that drain, shrink, fail and return, and apps with all that a stage can have."""
    rng = random.Random(seed)
    names = [f"n{index}" for index in range(rng.randint(1, 6))]

    def size(most):
        gpus = {"gpu": rng.randint(1, most)} if seed % 3 == 0 and rng.random() < most / 5 else {}
        return {"memory_mb": 512 * rng.randint(1, 2 * most), "vcores": rng.randint(1, most), **gpus}

    def random_node(name, at_ms):
        label = {"partition": "x", "exclusive": seed % 2 == 0} if rng.random() < 0.2 else {}
        return node(name, at_ms=at_ms, resources=size(8), rack=f"/r{rng.randint(1, 2)}", **label)

    def random_stage(index):
        count = rng.randint(1, 6)
        extras = [
            (0.5, {"gang": True}),
            (0.7, {"estimate_ms": rng.randint(1, 60_000)}),
            (0.2, {"priority": rng.randint(0, 3)}),
            (0.2, {"delay_ms": rng.randint(1, 5000)}),
            (0.1, {"partition": "x"}),
            (0.05, {"duration_ms": None}),
            (0.6 if index else 0, {"after": [index - 1]}),
        ]
        places = [
            {"hosts": rng.sample(names, 1), "racks": ["/r1"], "relax_locality": False},
            {"task_hosts": [rng.choices(names, k=2) for _ in range(count)], "off_switch_factor": 2},
            *[{}] * 4,
        ]
        made = stage(count, rng.randint(1, 30_000), resources=size(2), **rng.choice(places))
        for chance, extra in extras:
            made |= extra if rng.random() < chance else {}
        return {key: value for key, value in made.items() if value is not None}

    events = [random_node(name, 0) for name in names]
    for name in names:
        at_ms = rng.randint(1, 100_000)
        change = {"at_ms": at_ms, "node": name}
        events += rng.choice(
            [
                [change | {"event": "node_remove"}, random_node(name, at_ms + 9000)],
                [change | {"event": "node_drain", "timeout_ms": 20_000}],
                [change | {"event": "node_resize", "resources": size(8)}],
                *[[]] * 3,
            ]
        )
    for index in range(rng.randint(5, 30)):
        at_ms = 1000 * rng.randint(0, 60)
        master = {"am": size(1)} if rng.random() < 0.3 else {}
        stages = map(random_stage, range(rng.randint(1, 3)))
        events.append(app(f"a{index}", *stages, at_ms=at_ms, lifetime_ms=400_000, **master))
        if rng.random() < 0.1:
            events.append({"at_ms": at_ms + 8000, "event": "app_kill", "app": f"a{index}"})
    return scenario(*events)
