import pytest
from ansible_collections.slipway.kube.plugins.module_utils._rollout.batches.headroom import shortages


def nodes(down="", cordoned=""):
    return [
        {
            "metadata": {"name": name, "labels": {"slipway.kube/pool": "gpu"} if name == "g" else {}},
            "spec": {"unschedulable": name in cordoned},
            "status": {"conditions": [{"type": "Ready", "status": str(name not in down)}]},
        }
        for name in "abcdg"
    ]


@pytest.mark.parametrize(
    ("present", "batch", "known", "allowance", "short"),
    [
        (nodes(), "a", "", 1, False),
        (nodes(down="b"), "a", "", 1, True),
        (nodes(cordoned="b"), "a", "", 1, True),
        (nodes(down="b"), "a", "b", 1, False),
        (nodes(down="b"), "a", "", "50%", False),
        (nodes(down="bc"), "a", "c", "50%", True),
        (nodes(down="b"), "ac", "", {"": 2}, True),
        (nodes(down="g"), "a", "", 1, False),
        (nodes(down="b", cordoned="a"), "a", "", 1, False),
    ],
)
def test_a_worker_that_fails_after_planning_counts(present, batch, known, allowance, short):
    assert bool(list(shortages(present, batch, known, allowance))) == short
