import gc
import html
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import yarnsim
from shortest_first import ShortestFirst
from workloads import app, node, scenario, stage

SHORT = {"end": "10m"}


def test_a_run_gives_frames_that_agree_with_its_summary():
    result = yarnsim.run("quickstart", set=SHORT, nodes=np.int64(5), seed=3, decisions=True)

    allocated = result.summary["containers"]["allocated"]
    assert result.apps.containers.sum() == result.heartbeats.allocated.sum() == allocated > 100
    assert (result.decisions.action == "allocate").sum() == allocated
    assert set(result.queues.queue) == {"root", "root.etl", "root.adhoc"}
    assert (result.nodes.serving.max(), result.summary["seed"]) == (5, 3)
    assert "quickstart" in repr(result)


def test_a_dict_finds_its_files_in_the_working_folder():
    Path("my jobs.csv").write_text("submit_ms,containers,memory_mb,duration_ms\n0,3,1024,5000\n")
    by_dict = yarnsim.run(
        {"cluster": {"count": np.int64(2)}, "workload": {"trace": Path("my jobs.csv")}}
    )
    by_flags = yarnsim.run(trace="my jobs.csv", nodes=2)
    assert list(by_dict.apps.containers) == [3]
    assert by_dict.summary["decision_digest"] == by_flags.summary["decision_digest"]


@pytest.mark.parametrize("compress", [False, True])
def test_names_come_back_as_they_were_given(compress):
    names = ["007", "NA", "null", "=1+1", " -x", "'quoted", 'a,"b"', "1e5", "ü"]
    events = scenario(node("1"), *(app(name, stage(), user=name) for name in names))
    result = yarnsim.run(events, compress=compress)
    assert sorted(result.apps.app) == sorted(result.apps.user) == sorted(names)
    assert set(result.heartbeats.node) == {"1"}


def test_the_report_shows_in_a_notebook_and_stays_in_its_frame():
    result = yarnsim.run(scenario(node("n"), app('"></iframe><script>', stage())))
    page = re.fullmatch(r'<iframe [^<>]* srcdoc="([^"<>]*)"></iframe>', result._repr_html_())
    assert html.unescape(page[1]) == result.report().read_text(encoding="utf-8")


def test_results_last_as_long_as_they_are_wanted():
    result = yarnsim.run("quickstart", set=SHORT, heartbeats=False)
    folder, apps = result.folder, result.apps
    result.save("kept")
    with pytest.raises(yarnsim.Error, match="heartbeats=True"):
        _ = result.heartbeats
    with pytest.raises(FileExistsError):
        result.save("kept")
    del result
    gc.collect()

    assert not folder.exists()
    assert yarnsim.load("kept").apps.equals(apps)
    with pytest.raises(yarnsim.Error, match="--force"):
        yarnsim.run("quickstart", out="kept")
    Path("kept/apps.csv").write_text("app\n")
    with pytest.raises(yarnsim.Error, match="cut short"):
        _ = yarnsim.load("kept").apps
    with pytest.raises(yarnsim.Error, match="holds no finished run"):
        yarnsim.load(".")


def test_bad_input_raises_the_message_of_the_binary():
    for policy in ("fair", ShortestFirst):
        with pytest.raises(yarnsim.Error, match=r"(?s)cluster.*cuont"):
            yarnsim.run({"cluster": {"cuont": 2}}, policy)
    with pytest.raises(TypeError, match="takes no `node`"):
        yarnsim.run("quickstart", node=3)
    with pytest.raises(yarnsim.Error, match="no policy is named `fare`"):
        yarnsim.run("quickstart", "fare")
    with pytest.raises(ValueError, match="two policies are named ShortestFirst"):
        yarnsim.compare("quickstart", [ShortestFirst, ShortestFirst()])


def test_policies_in_python_are_compared_under_their_own_names():
    class Fair(ShortestFirst):
        def __init__(self, is_slow=False):
            self.is_slow = is_slow

        def decide(self, cluster):
            print("what a policy prints is no answer")
            if self.is_slow and cluster.now_ms % 60_000:
                cluster.wake_at(cluster.now_ms // 60_000 * 60_000 + 60_000)
            else:
                super().decide(cluster)

    policies = {"fair": "fair", "Fair": Fair, "slow": Fair(is_slow=True)}
    result = yarnsim.compare("quickstart", policies, set=SHORT)

    variants = {one["name"]: one for one in result.summary["variants"]}
    assert (
        [one["policy"] for one in variants.values()] == list(result.variants.variant) == [*policies]
    )
    alone = yarnsim.run("quickstart", ShortestFirst, set=SHORT).summary["decision_digest"]
    digests = [one["outcome"]["decision_digest"] for one in variants.values()]
    assert digests[1] == alone and len(set(digests)) == 3
    assert "what a policy prints" in result.log


def test_a_lone_policy_is_set_against_the_scenario_as_it_stands():
    result = yarnsim.compare("quickstart", [ShortestFirst], set=SHORT)
    assert [one["policy"] for one in result.summary["variants"]] == ["fair", "ShortestFirst"]


def test_variants_take_any_value():
    variants = {
        "small": {"cluster.0.size": {"memory": "8 GiB", "vcores": 2}, "description": "a,b=c"}
    }
    result = yarnsim.compare("quickstart", variants=variants, set=SHORT)
    assert result.summary["variants"][1]["scenario"]["description"] == "a,b=c"
    assert "worse" in set(result.changes.verdict)


def test_a_sweep_pairs_its_policies():
    result = yarnsim.sweep(
        "quickstart",
        ["fair", ShortestFirst],
        vary={"nodes": np.arange(4, 6), "load": "1..2"},
        seeds=[7, 9],
        apps=True,
        set=SHORT,
    )
    assert len(result.runs) == 16 and set(result.runs.seed) == {7, 9}
    assert set(result.differences.policy) == {"ShortestFirst"}
    assert len(result.apps) == result.runs.apps_submitted.sum()
    assert list(result.means.query("metric == 'end_ms'").runs) == [2] * 8
    assert list(yarnsim.sweep("quickstart", seeds=[3], set=SHORT).runs.seed) == [3]


def test_a_sweep_with_a_failed_run_still_has_its_results():
    class Fragile(ShortestFirst):
        def decide(self, cluster):
            assert cluster.seed != 2
            super().decide(cluster)

    with pytest.raises(yarnsim.Error, match="1 of 3 runs failed") as raised:
        yarnsim.sweep("quickstart", policy=Fragile, seeds=3, set=SHORT)
    assert list(raised.value.result.runs.error.notna()) == [False, True, False]


def test_a_policy_starts_without_the_heavy_libraries():
    script = "import sys, yarnsim; print({'pandas', 'numpy', 'gymnasium'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_the_examples_of_the_manual_run():
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    blocks = re.findall(r"(?s)```python\n(.*?)```", page)
    assert blocks
    Path("manual.py").write_text("\n".join(blocks), encoding="utf-8")
    subprocess.run([sys.executable, "-W", "error", "manual.py"], check=True)
