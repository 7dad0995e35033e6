"""A cluster that has no hosts, only machines that the lab's provider creates."""

import json

import pytest
from lab_checks import check_network, etcd_members, leftovers, node_states
from lab_client import (
    assert_refused,
    attempt,
    deploy_web,
    eventually,
    inventory,
    kill_after,
    kubectl,
    lab,
    objects,
    play,
    quick_to_notice,
    requests_from,
    running_lab,
    sh,
)
from lab_pools import ENDPOINT, counting, machines, nodes_of, pool, without_hosts

pytestmark = pytest.mark.long
OLD, NEW = "1.33.4", "1.34.3"


@pytest.fixture(scope="module", autouse=True)
def hosts():
    with running_lab(1, 0):
        lab("power", "off", "cp1")
        yield


def settings(version=NEW, size=2, motd="first", **workers):
    file = {"path": "/etc/motd", "content": {"inline": {"data": motd}}}
    configs = [*inventory()["all"]["vars"]["slipway_os_configs"], {"spec": {"files": [file]}}]
    pools = [
        pool("cp", 1, role="control_plane"),
        pool("web", size, zones=["a", "b"], vars={"slipway_os_configs": configs}, **workers),
    ]
    return {"version": version, "api_endpoint": ENDPOINT, "machine_pools": pools, "kubeadm_config": quick_to_notice()}


def assert_tidy(size=2):
    assert len(machines("web")) == size
    assert sorted(objects("nodes")) == machines("cp") + machines("web")
    eventually(lambda: leftovers() == [], timeout=30)


def test_a_cluster_is_made_from_no_hosts():
    checked = play("bootstrap", *without_hosts(), "--check", **settings(OLD))
    assert "Pool cp: create 1 machine" in checked.output
    assert machines("cp") == []
    run = play("bootstrap", *without_hosts(), "-vvv", **settings(OLD))
    assert set(node_states().values()) == {f"Ready v{OLD}"}
    assert {node["metadata"]["labels"]["topology.kubernetes.io/zone"] for node in nodes_of("web").values()} == {
        "a",
        "b",
    }
    assert_tidy()
    check_network()
    for name in machines("web"):
        user_data = sh(name, "cat /var/lib/cloud/seed/nocloud/user-data")
        assert len(user_data) < 16384
        assert "PRIVATE KEY" not in user_data
        assert user_data.partition('token\\": \\"')[2][:23] not in run.output
        assert sh(name, "cat /etc/motd; journalctl -u ssh | grep -c Accepted || true") == "first0"
    assert "token" not in sh(machines("cp")[0], "cat /var/lib/cloud/seed/nocloud/user-data")


def test_the_agent_takes_over_and_a_second_run_changes_nothing():
    name = machines("web")[0]
    sh(name, "echo drifted >/etc/motd")
    for job in ("bootstrap", "replace"):
        assert play(job, *without_hosts(), **settings(OLD)).changed == 0
    assert "Pool web, of size 2: 2 in service, 0 outdated" in play("status", *without_hosts(), **settings(OLD)).output
    eventually(lambda: sh(name, "cat /etc/motd") == "first", timeout=60)


def test_a_pool_rolls_to_the_next_minor_under_load():
    deploy_web()
    before, [server] = machines("web"), machines("cp")
    assert "since pool web owns it" in play("plan", *without_hosts(), **settings()).output
    play("upgrade", *without_hosts(), control_plane_only=True, **settings())
    [successor] = machines("cp")
    assert successor != server
    assert etcd_members(successor) == [successor]
    with requests_from(successor) as load, counting("web") as counts:
        play("upgrade", *without_hosts(), **settings())
    print(load, min(counts))
    assert load[-1].startswith("Failed requests: 0 of")
    assert min(serving for serving, _running in counts) == 2
    assert max(running for _serving, running in counts) == 3
    assert set(node_states().values()) == {f"Ready v{NEW}"}
    assert set(before).isdisjoint(machines("web"))
    assert_tidy()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [({"options": {"deaf": True}, "join_timeout": 10}, "has not registered"), ({}, "the mirror lacks")],
    ids=["silent", "reporting"],
)
def test_a_machine_that_fails_to_join_is_deleted(fault, cause):
    before, given = machines("web"), settings(**fault)
    if not fault:
        given["machine_pools"][1]["vars"]["slipway_runc_version"] = "9.9.9"
    assert_refused(attempt("replace", *without_hosts(), **given), "did not join", cause, "Deleted kubernetes-web")
    assert machines("web") == before
    assert_tidy()


def test_runs_that_are_killed_leak_no_machine():
    before, given = machines("web"), settings(motd="second")
    kill_after("Boot kubernetes-web", "replace", *without_hosts(), seconds=2, **given)
    [created] = set(machines("web")) - set(before)
    kill_after("Remove kubernetes-web", "replace", *without_hosts(), seconds=0.5, **given)
    play("replace", *without_hosts(), **given)
    assert created in machines("web")
    assert [sh(name, "cat /etc/motd") for name in machines("web")] == ["second"] * 2
    assert_tidy()


def test_remediate_replaces_a_dead_machine():
    dead, given = machines("web")[0], settings(motd="second")
    lab("power", "off", dead)
    eventually(lambda: node_states()[dead].startswith("NotReady"))
    assert f"repaired {dead}" in play("remediate", *without_hosts(), unhealthy_after=1, **given).output
    assert dead not in machines("web")
    assert_tidy()


def test_bootstrap_scales_a_pool_down_and_up():
    kubectl("delete", "deployment/web", "pdb/web")
    for size in (1, 2):
        play("bootstrap", *without_hosts(), **settings(size=size, motd="second"))
        assert_tidy(size)


def test_reset_deletes_the_machines():
    play("reset", *without_hosts(), confirm="kubernetes", **settings(motd="second"))
    assert machines("cp") == machines("web") == []
    assert json.loads(lab("machine", "list", "none", "cp1"))
