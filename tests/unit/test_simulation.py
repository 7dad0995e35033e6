"""A slice of tests/soak/simulate.py, and proof that each of its rules notices a broken planner."""

import random

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base import amounts
from ansible_collections.slipway.kube.plugins.module_utils._jobs.replace import pool_round
from ansible_collections.slipway.kube.plugins.module_utils._jobs.rotate import planner as rotating
from ansible_collections.slipway.kube.plugins.module_utils._kube import quorum
from ansible_collections.slipway.kube.plugins.module_utils._model import host
from ansible_collections.slipway.kube.plugins.module_utils._model.settings import Settings
from ansible_collections.slipway.kube.plugins.module_utils._model.steps.base import KINDS
from ansible_collections.slipway.kube.plugins.module_utils._model.steps.machines import PoolRounds
from ansible_collections.slipway.kube.plugins.module_utils._rollout import gate, sequence, steps
from ansible_collections.slipway.kube.plugins.module_utils._rollout.batches import batcher, headroom
from ansible_collections.slipway.kube.plugins.module_utils._rollout.route import moves, outline
from simulate import simulate
from simulation_clusters import JOBS
from simulation_rules import Breach, check_leftovers
from simulation_steps import BEYOND_THE_MODEL, NO_EFFECT
from simulation_trial import TrialSteps
from simulation_world import World


def test_no_rule_is_broken():
    counts, breaches = simulate(30, seed=1)
    assert breaches == {}
    assert counts["kills within a step"] > 0
    assert all(counts[f"clusters for {job}"] for job in (*JOBS, "rotate"))


RARE = {
    621: "a pool's machine is down during a rotation",
    1174: "a Node returns during its repair",
    1383: "a pool is left behind",
    2124: "a rollback meets a kubelet on its way up from an older minor",
    2338: "a machine recovers once its successor has a token",
    3113: "a machine without a Node is far behind",
    5836: "a rollback meets a cordoned node that keeps its kubelet",
}


@pytest.mark.parametrize("seed", RARE, ids=RARE.get)
def test_a_rare_story_breaks_no_rule(seed):
    assert simulate(1, seed)[1] == {}


def gives(value):
    return lambda *_given, **_named: value


def unlimited(which):
    return lambda _value, what: amounts.Amount(99 * (what == which), percent=False)


NOTHING = gives(steps.check_lock("nothing"))
BYPASS = {"evict_bare_pods": False, "evict_emptydir_pods": False, "bypass_budgets": True}
# The breach, a seed to start looking at, and the damage.
DAMAGE = [
    ("quorum: lost", 19, steps, "await_control_plane", NOTHING),
    ("quorum: lost", 441, quorum, "obstacle", gives("")),
    ("quorum: lost", 25, quorum, "shrinking_obstacle", gives("")),
    ("max_unavailable: [", 1, batcher, "_limit", gives(amounts.Amount(99, percent=False))),
    ("max_unavailable: [", 43, headroom, "shortages", gives([])),
    ("max_unavailable: web", 2, host, "parse_amount", unlimited("max_unavailable")),
    ("max_surge", 2, host, "parse_amount", unlimited("max_surge")),
    ("hold too many pods", 10, outline, "assess_pdbs", gives([])),
    ("was stopped under a pod", 1, steps, "drain", NOTHING),
    ("bypassed without consent", 2, Settings, "consent", BYPASS),
    ("skew", 20, moves, "_violations", gives([])),
    ("cordon on", 4, steps, "uncordon", NOTHING),
    ("leftover: the machine", 12, pool_round, "deletion", NOTHING),
    ("keys: a server refuses", 5, rotating.Rotating, "_replace_what_has_the_old", gives(True)),
    ("keys: a server refuses", 5, rotating.Rotating, "_waits_for", gives(False)),
    ("goal", 1, sequence, "_around", gives([])),
]


@pytest.mark.parametrize(("breach", "first", "module", "name", "broken"), DAMAGE, ids=[each[3] for each in DAMAGE])
def test_a_broken_planner_is_caught(monkeypatch, breach, first, module, name, broken):
    monkeypatch.setattr(module, name, broken)
    monkeypatch.setattr(gate, "refusals", gives([]))
    found = (simulate(1, seed)[1].get(seed, "") for seed in range(first, first + 500))
    assert any(breach in each and not each.startswith("crash") for each in found)


@pytest.mark.parametrize("left", [{"locked": True}, {"token": True}, {"with_tokens": {"w1"}}, {"learners": {"cp2"}}])
def test_leftovers_are_caught(left):
    with pytest.raises(Breach, match="leftover"):
        check_leftovers(World(random.Random(), "patch", **left))


def test_the_simulator_knows_every_kind_of_step():
    modelled = [kind for kind in KINDS if hasattr(TrialSteps, kind)]
    assert sorted([*modelled, *NO_EFFECT, *BEYOND_THE_MODEL, PoolRounds.kind]) == sorted(KINDS)
