import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._model.host import MachinePool
from ansible_collections.slipway.kube.plugins.module_utils._nodespec import first_boot
from ansible_collections.slipway.kube.plugins.module_utils._settings import pools
from ansible_collections.slipway.kube.plugins.module_utils._settings.agreement import inventory_problems
from situations import edit, host_of, running

TAINT = {"key": "gpu", "value": "", "effect": "NoSchedule"}


def spec(**overrides):
    return {**pools.as_pools([{"name": "a", "size": 1, "provider": "p"}], "it")[0], "overrides": overrides}


def pool_of(situation, **overrides):
    return MachinePool(spec(**overrides), pools.settings_for(spec(**overrides), None, situation.hosts), {})


def test_a_machine_gets_the_pools_marks_and_those_that_all_workers_share():
    situation = running("cp1 w1 w2", labels={"site": "x"})
    edit(host_of(situation, "w1").settings, labels={"site": "x", "disk": "big"}, taints=[{**TAINT, "key": "own"}])
    pool = pool_of(situation, labels={"gpu": "yes"}, taints=[TAINT])
    assert (pool.settings.labels, pool.settings.taints) == ({"site": "x", "gpu": "yes"}, [TAINT])
    assert first_boot.order(first_boot.blueprint(situation, pool, "1.33.4"), "m", None)["settings"]["taints"] == [TAINT]
    assert first_boot.digest(situation, pool) != first_boot.digest(situation, pool_of(situation, taints=[TAINT]))


def test_a_part_that_differs_between_the_workers_is_named():
    situation = running("cp1 w1 w2")
    for host in situation.hosts:
        edit(host.settings, machine_pools=[spec(sysctls={"a": host.name})])
    assert list(inventory_problems(situation)) == []
    with pytest.raises(SlipwayError, match="which slipway_sysctls to use: it differs between w1 and w2"):
        pools.overrides_for(spec(), None, situation.hosts)
