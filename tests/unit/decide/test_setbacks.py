import pytest
from ansible_collections.slipway.kube.plugins.module_utils._rollout.setbacks import is_whole

GOOD, UNDONE = {"failed": False}, {"failed": True, "code": "rolled_back"}
BROKEN, LOST = {"failed": True, "msg": "It was rolled back."}, {"unreachable": True}


@pytest.mark.parametrize(
    ("results", "second_half_owed", "whole"),
    [
        ([UNDONE, GOOD], False, True),
        ([UNDONE, GOOD], True, False),
        ([UNDONE, UNDONE], True, True),
        ([UNDONE, BROKEN], False, False),
        ([UNDONE, LOST], False, False),
        ([GOOD, GOOD], False, False),
    ],
)
def test_a_batch_returns_only_if_every_node_is_wholly_old_or_wholly_new(results, second_half_owed, whole):
    assert is_whole({"failed": True, "results": results}, ["w1", "w2"], second_half_owed) is whole


@pytest.mark.parametrize(("failure", "whole"), [(UNDONE, True), (BROKEN, False)])
def test_a_task_without_a_loop_speaks_for_the_batch(failure, whole):
    assert is_whole(failure, ["w1"], False) is whole
