"""By itself, a new release drains no node and rolls no pool. The values are those that release 289e763 computes."""

from dataclasses import replace

from ansible_collections.slipway.kube.plugins.module_utils._model.host import MachinePool
from ansible_collections.slipway.kube.plugins.module_utils._nodespec import first_boot, layout, node_config
from ansible_collections.slipway.kube.plugins.module_utils._nodespec.disruption import level_of
from ansible_collections.slipway.kube.plugins.module_utils._osc.changes import changes
from ansible_collections.slipway.kube.plugins.module_utils._osc.document import content_hash, merge
from ansible_collections.slipway.kube.plugins.module_utils._settings import pools
from situations import running


def cluster():
    return running("cp1 w1", registry_mirrors={"docker.io": ["https://mirror.example"]})


def test_a_pools_machines_stay_up_to_date():
    situation = cluster()
    [spec] = pools.as_pools([{"name": "web", "size": 2, "provider": "any"}], "pools")
    pool = MachinePool({**spec, "overrides": {}}, replace(situation.settings), {})
    assert first_boot.digest(situation, pool) == "26c9a3"


def test_a_nodes_configuration_stays():
    """A change that needs no drain may update these. Any other must wait for a node's next drain."""
    situation = cluster()
    shared = layout.of_members(situation)
    documents = (
        node_config.node_config(host, shared, host.versions, with_host_setup=False) for host in situation.hosts
    )
    assert [content_hash(merge(each))[:16] for each in documents] == ["420ce2ce82716447", "790a888c0f3d4c84"]


def test_our_own_new_files_take_no_drain_whatever_the_rules_say_of_their_folders():
    def document(program, **options):
        situation = running("cp1 w1", agent=True)
        shared = replace(layout.of_members(situation), route_agent=program, node_agent=program)
        return merge(node_config.node_config(situation.hosts[1], shared, situation.hosts[1].versions, **options))

    written, units = changes(document("b2xk", with_host_setup=False), document("bmV3"), "w1")
    assert level_of(written, units, [{"path": "/", "action": "reboot"}]) == "restart"
