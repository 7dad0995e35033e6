from dataclasses import replace
from unittest.mock import Mock

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._api.snapshot import read_live
from ansible_collections.slipway.kube.plugins.module_utils._jobs.table import JOBS, POOL_ROUND


@pytest.mark.parametrize("job", [JOBS["remediate"], replace(JOBS["replace"], reads=POOL_ROUND)])
def test_a_pools_round_sees_the_repair_of_a_machine_that_has_no_node(job):
    def find(path):
        return {"data": {"node.lost": "history"}} if path.endswith("/slipway-repairs") else None

    api = Mock(find=find, **{"items.return_value": [], "get.return_value": {"items": [], "metadata": {}, "groups": []}})
    assert read_live(Mock(api=api), job, []).homeless_histories == {"lost": "history"}
