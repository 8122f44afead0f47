import os
import random
from collections import Counter

import pytest

import yarnsim
from easy import Easy
from shortest_first import ShortestFirst
from workloads import app, node, random_scenario, scenario, stage
from yarnsim import Size

SEEDS = range(int(os.environ.get("YARNSIM_SEEDS", "40")))


class Greedy(yarnsim.Policy):
    def decide(self, cluster):
        for request in cluster.waiting:
            cluster.fill(request)


def starts(result):
    return dict(zip(result.apps.app, result.apps.started_ms, strict=True))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_easy_example_decides_like_the_built_in_policy(seed):
    ours, theirs = (
        yarnsim.run(random_scenario(seed), policy, decisions=True) for policy in (Easy, "backfill")
    )
    assert ours.decisions.to_csv() == theirs.decisions.to_csv()


class Erratic(yarnsim.Policy):
    """Acts at random, and holds the state that is kept against a recount at every call."""

    def start(self, cluster):
        self.rng, self.placed, self.calls = random.Random(cluster.seed), 0, 0

    def decide(self, cluster):
        self.calls += 1
        for _ in range(self.rng.randint(1, 9)):
            if choices := self.recount(cluster):
                request = self.rng.choice(choices)
                cluster.place(request, self.rng.choice(list(cluster.nodes_with_room(request))))
                self.placed += 1
        if cluster.containers and self.rng.random() < 0.1:
            cluster.preempt(self.rng.choice(list(cluster.containers.values())))
        if cluster.startable():
            cluster.wake_at(cluster.now_ms + self.rng.randint(0, 500))

    def recount(self, cluster):
        def held(owner):
            return sum((container.size for container in owner.containers.values()), Size())

        nodes = sorted(cluster.nodes.values(), key=lambda node: node.order)
        assert cluster.usage == held(cluster) == sum(map(held, nodes), Size())
        assert cluster.total == sum((node.size for node in nodes), Size())
        assert all(app.usage == held(app) for app in cluster.apps.values())
        assert all((node.free + held(node)).fits_in(node.size) for node in nodes)
        requests = [request for app in cluster.apps.values() for request in app.requests.values()]
        assert cluster.waiting == sorted(requests, key=lambda request: request.order)
        startable = []
        for request in cluster.waiting:
            allowed = [node for node in nodes if node.is_open and request.allows(node)]
            roomy = [node for node in allowed if request.size.fits_in(node.free)]
            assert list(cluster.nodes_with_room(request)) == roomy
            fitting = sum(request.size.times_in(node.free) for node in roomy)
            if fitting >= request.need and not cluster.is_over_master_limit(request):
                startable.append(request)
        assert cluster.startable() == startable
        return startable


@pytest.mark.parametrize("seed", SEEDS)
def test_the_state_follows_the_cluster(seed, monkeypatch):
    monkeypatch.setattr("yarnsim._backlog._SPARE_GAINS", seed % 5)
    policy = Erratic()
    result = yarnsim.run(random_scenario(seed), policy, seed=seed)
    assert policy.calls and result.summary["containers"]["allocated"] == policy.placed


class Recounting(Erratic):
    def heartbeat(self, cluster, node):
        self.decide(cluster)


@pytest.mark.parametrize(
    ("name", "kind", "end"),
    [
        ("spark-and-mapreduce", Erratic, "10m"),
        ("spark-and-mapreduce", Recounting, "90s"),
        ("autoscaling", Erratic, "3h"),
    ],
)
def test_the_state_follows_live_apps_and_rented_nodes(name, kind, end):
    policy = kind()
    result = yarnsim.run(name, policy, set={"end": end})
    assert result.summary["containers"]["allocated"] == policy.placed > 0


def test_the_shortest_job_goes_first():
    jobs = [
        app(name, stage(4, ms)) for name, ms in [("long", 9000), ("short", 2000), ("mid", 5000)]
    ]
    result = yarnsim.run(scenario(node("n"), *jobs), ShortestFirst)
    assert starts(result) == {"short": 0, "mid": 2001, "long": 7002}
    assert result.summary["policy"] == "ShortestFirst"
    assert any("clairvoyant" in note for note in result.summary["notes"])


@pytest.mark.parametrize(
    ("clairvoyant", "known"), [(False, (None, (), 700)), (True, (9, [4, 9], 9))]
)
def test_only_a_clairvoyant_policy_knows_run_times(clairvoyant, known):
    seen = []

    class Curious(Greedy):
        def decide(self, cluster):
            seen.extend(cluster.waiting)
            super().decide(cluster)

    Curious.clairvoyant = clairvoyant
    first = stage(2, None, durations_ms=[4, 9], estimate_ms=700)
    del first["duration_ms"]
    yarnsim.run(scenario(node("n"), app("a", first, stage(3, after=[0]))), Curious)

    assert (seen[0].stage.longest_ms, seen[0].stage.durations_ms, seen[0].expected_ms) == known
    assert [(it.count, list(it.after)) for it in seen[0].app.stages] == [(2, []), (3, [0])]


def test_a_timer_keeps_a_quiet_run_going():
    class AtNight(Greedy):
        def decide(self, cluster):
            if cluster.now_ms < 20 * 3_600_000:
                cluster.wake_at(20 * 3_600_000)
            else:
                super().decide(cluster)

    assert starts(yarnsim.run(scenario(node("n"), app("a", stage())), AtNight)) == {"a": 72_000_000}


def test_apps_are_refused_moved_and_killed_and_the_end_is_heard():
    class Doorman(Greedy):
        counters = ("calls",)

        def admit(self, cluster, app):
            return {"vip": "lounge", "rowdy": False}.get(app.name, True)

        def decide(self, cluster):
            cluster.count("calls")
            super().decide(cluster)
            if "late" in cluster.apps:
                cluster.kill(cluster.apps["late"])

        def end(self, cluster, ending):
            self.last = (ending, cluster.now_ms, len(cluster.apps))

    policy, apps = Doorman(), [app(name, stage()) for name in ("vip", "rowdy", "plain", "late")]
    result = yarnsim.run(scenario(node("n"), *apps), policy)

    rows = result.apps.set_index("app")
    assert rows.state.to_dict() == {
        "rowdy": "rejected",
        "late": "expired",
        "vip": "finished",
        "plain": "finished",
    }
    assert (rows.queue["vip"], rows.queue["plain"]) == ("root.lounge", "root.default")
    assert policy.last == ("drained", 5000, 0)
    assert result.heartbeats.calls.sum() == result.summary["work"]["calls"] == 1


def test_all_or_none():
    class Pairs(yarnsim.Policy):
        def decide(self, cluster):
            one, other = cluster.nodes.values()
            for request in cluster.waiting:
                assert not cluster.place_all([(request, one)] * 2)
                assert len(cluster.place_all([(request, one), (request, other)])) == 2

    events = node("n1"), node("n2"), app("a", stage(2, memory_mb=3000))
    assert yarnsim.run(scenario(*events), Pairs).summary["containers"]["allocated"] == 2


def test_the_counts_of_tasks_on_hosts_follow_the_tasks_that_start():
    counts = []

    class Local(yarnsim.Policy):
        def heartbeat(self, cluster, node):
            for request in cluster.waiting:
                counts.append(
                    Counter({n.name: request.tasks_on(n) for n in cluster.nodes.values()})
                )
                cluster.place(request, node)

    tasks = stage(3, task_hosts=[["n1", "n2"], ["n1", "n1"], ["n2"]])
    result = yarnsim.run(scenario(node("n1"), node("n2"), app("a", tasks)), Local)
    assert counts == [Counter(n1=2, n2=2), Counter(n1=1, n2=1), Counter(n1=1)]
    assert result.summary["locality"]["node_local"] == 3


def test_constraints_reach_only_a_policy_that_honours_them():
    class Picky(yarnsim.Policy):
        honours_constraints = True

        def decide(self, cluster):
            for request in cluster.waiting:
                wanted, limit = request.constraints
                assert limit == yarnsim.Constraint("rack", limit=2)
                for host in cluster.nodes_with_room(request):
                    if set(host.attributes[wanted.attribute]) & set(wanted.values):
                        cluster.place(request, host)

    nodes = [node(disk, attributes={"disk": disk}) for disk in ("hdd", "ssd")]
    events = scenario(*nodes, app("a", stage(constraints={"disk": "ssd", "rack": "limit:2"})))
    decisions = yarnsim.run(events, Picky, decisions=True).decisions
    assert list(decisions.place[decisions.action == "allocate"]) == ["ssd"]
    with pytest.raises(yarnsim.Error, match="constraints"):
        yarnsim.run(events, Greedy)


def test_a_mistake_is_raised_where_it_is_made():
    class Overfills(yarnsim.Policy):
        def decide(self, cluster):
            cluster.place(cluster.waiting[0], cluster.nodes["n"], 5)

    class Strays(yarnsim.Policy):
        def decide(self, cluster):
            cluster.place(cluster.waiting[0], cluster.nodes["n"])

    events = scenario(node("n"), app("a", stage(5, hosts=["other"], relax_locality=False)))
    with pytest.raises(ValueError, match="does not fit on n") as raised:
        yarnsim.run(events, Overfills)
    assert raised.traceback[-2].name == "decide"
    with pytest.raises(yarnsim.Error, match="`Strays` broke a rule.*only places"):
        yarnsim.run(events, Strays)
    with pytest.raises(yarnsim.Error, match="does not fit on n"):
        yarnsim.compare(events, ["fair", Overfills])

    class Hasty(yarnsim.Policy):
        def decide(self, cluster):
            pass

        def end(self, cluster, ending):
            Strays.decide(self, cluster)

    with pytest.raises(RuntimeError, match="only `decide` and `heartbeat`"):
        yarnsim.run(events, Hasty)
    with pytest.raises(TypeError, match="must have a `decide`"):
        yarnsim.run(events, yarnsim.Policy)
