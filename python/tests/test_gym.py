import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import learn
import yarnsim
from workloads import app, node, random_scenario, scenario, stage
from yarnsim.gym import CLUSTER_FEATURES, REQUEST_FEATURES, SchedulingEnv


def play(env, seed):
    """The rewards of an episode of random choices, and whether every app ended."""
    env.action_space.seed(seed)
    (observation, info), rewards = env.reset(seed=seed), []
    while True:
        assert observation in env.observation_space
        assert info["action_mask"].sum() > 1 or not rewards
        observation, reward, terminated, truncated, info = env.step(
            env.action_space.sample(info["action_mask"])
        )
        rewards.append(reward)
        if terminated or truncated:
            return rewards, terminated


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("may_wait", [False, True])
def test_gymnasiums_checker_passes(may_wait):
    env = gymnasium.make("yarnsim/Scheduling-v0", scenario=learn.SCENARIO, may_wait=may_wait)
    check_env(env.unwrapped)


@pytest.mark.parametrize("seed", range(20))
def test_the_return_is_the_time_for_which_apps_were_live(seed):
    env = SchedulingEnv(random_scenario(seed), slots=2 + seed % 3, may_wait=seed % 2 == 1)
    rewards, terminated = play(env, seed)
    apps = env.result.apps
    assert terminated
    assert sum(rewards) == pytest.approx(-(apps.ended_ms - apps.submitted_ms).sum() / 1000)


def test_an_observation_lists_the_choices_and_the_action_picks_one():
    apps = app("a", stage(4, estimate_ms=9000)), app("b", stage(2, memory_mb=2048, gang=True))
    too_large = app("c", stage(5, gang=True))
    env = SchedulingEnv(
        scenario(node("n"), too_large, *apps), slots=3, reward=lambda it: len(it.ended)
    )

    observation, info = env.reset()

    assert list(info["action_mask"]) == [1, 1, 0]
    assert list(observation[: len(CLUSTER_FEATURES)]) == [4096, 4, 0, 0, 3]
    assert observation[len(CLUSTER_FEATURES) :].reshape(-1, len(REQUEST_FEATURES)).tolist() == [
        [1024, 1, 0, 0, 9, 4, 0, 0],
        [2048, 1, 0, 1, 0, 2, 0, 0],
        [0] * 8,
    ]
    assert env.step(1)[1:4] == (2, False, True)
    assert env.result.apps.set_index("app").started_ms.dropna().to_dict() == {"b": 0, "a": 5001}
    env.reset()
    assert env.step(2)[4]["was_masked"]
    assert env.result.apps.set_index("app").started_ms["a"] == 0


def test_an_episode_without_a_choice_ends_at_its_first_step():
    env = SchedulingEnv(scenario(node("n"), app("a", stage(9))))
    assert play(env, 0) == ([-15.002], True)


def test_seeds_repeat_and_differ():
    env = SchedulingEnv(learn.SCENARIO)
    assert play(env, 1) == play(env, 1) != play(env, 2)
    assert not np.array_equal(env.reset()[0], env.reset()[0])


def test_a_bad_scenario_is_named():
    with pytest.raises(yarnsim.Error, match="missing.json"):
        SchedulingEnv("missing.json").reset()


def test_the_example_learns_to_beat_random_choice():
    at_random, learned = learn.experiment(seed=0, updates=10)
    assert learned < 0.9 * at_random
