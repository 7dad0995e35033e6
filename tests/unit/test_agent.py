import json
import subprocess
import sys

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._jobs.configure import plan_configure
from ansible_collections.slipway.kube.plugins.module_utils._node.agent.choice import choose, notice_other_applies
from ansible_collections.slipway.kube.plugins.module_utils._node.agent.turn import for_the_node
from ansible_collections.slipway.kube.plugins.module_utils._nodespec import agent_protocol, layout, node_config
from ansible_collections.slipway.kube.plugins.module_utils._nodespec.agent_config import (
    for_this_node,
    handover,
    host_files,
    pool_document,
    with_program,
)
from ansible_collections.slipway.kube.plugins.module_utils._osc.changes import changes
from ansible_collections.slipway.kube.plugins.module_utils._osc.document import content_hash, merge
from ansible_collections.slipway.kube.plugins.module_utils._osc.wanted import for_host
from ansible_collections.slipway.kube.plugins.module_utils._rollout.drift.agent_pools import Pools
from ansible_collections.slipway.kube.plugins.plugin_utils._execute.agent_bundle import bundle
from situations import cordon, decide, edit, host_of, running, titles, unreachable

RULES = [{"path": "/boot", "action": "reboot"}]


def file(path, text=""):
    return [{"spec": {"files": [{"path": path, "content": {"inline": {"data": text}}}]}}]


def documents(name="w1", at="1.33.4", **given):
    situation = running("cp1 w1 w2", at=at, agent=True, disruption_rules=RULES, **given)
    host = host_of(situation, name)
    shared = layout.layout_of(situation, layout.member_addresses(situation))
    return node_config.node_config(host, shared, host.record["versions"])


def hash_of(document):
    return agent_protocol.config_of(document)["hash"]


@pytest.mark.controller
def test_the_agent_is_one_file_that_needs_only_the_standard_library(tmp_path):
    (tmp_path / "agent.pyz").write_bytes(bundle())
    argv = [sys.executable, "-I", "-S", tmp_path / "agent.pyz", "rescue"]
    result = subprocess.run(argv, env={"SERVICE_RESULT": "success"}, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_pools_document_has_no_nodes_name_or_version():
    assert pool_document(documents("w1", "1.33.4")) == pool_document(documents("w2", "1.34.3"))
    assert hash_of(pool_document(documents())) != hash_of(pool_document(documents(os_configs=file("/a"))))
    assert agent_protocol.config_of(merge(documents("cp1"))) == {}


def test_the_agent_applies_what_ssh_would_and_keeps_its_versions():
    sandbox = {"spec": {"criConfig": {"name": "containerd", "containerd": {"sandboxImage": "pause:1"}}}}
    applied = merge([sandbox, *documents("w2", "1.34.3", os_configs=file("/old"))])
    offered = pool_document(documents("w1", "1.33.4", os_configs=file("/new")))
    pushed = merge([sandbox, *documents("w2", "1.34.3", os_configs=file("/new"))])
    assert content_hash(for_this_node(offered, applied)) == content_hash(pushed)


OLD, NEW = (pool_document(documents(os_configs=file(path))) for path in ("/old", "/boot/new"))


def node(cordoned=False, release=None):
    situation = running("cp1 w1")
    if cordoned:
        cordon(situation, "w1", "configure")
    situation.live.nodes["w1"]["metadata"]["annotations"][agent_protocol.RELEASE] = json.dumps(release)
    return situation.live.nodes["w1"]


ORDER = {"id": "1", "hash": hash_of(NEW), "allow": "reboot"}


@pytest.mark.parametrize(
    ("own", "memory", "expected"),
    [
        (node(), {}, (None, "restart")),
        (node(), {"current": hash_of(OLD)}, (None, "restart")),
        (node(), {"current": "older"}, (OLD, "restart")),
        (node(cordoned=True), {"current": "older"}, (OLD, None)),
        (node(cordoned=True, release=ORDER), {}, (NEW, "reboot")),
        (node(release=ORDER), {}, (NEW, "restart")),
        (node(cordoned=True, release=ORDER), {"release": "1"}, (None, None)),
        ({}, {}, (None, "restart")),
    ],
)
def test_only_a_released_and_drained_node_may_be_disturbed(own, memory, expected):
    assert choose(own, {"current": OLD, "next": NEW}, memory)[:2] == expected


def test_a_current_that_the_agent_missed_does_not_undo_a_later_push():
    memory = {"current": "older", "applied": "older", "own_secret": True}
    notice_other_applies(memory, "older", hash_of(OLD))
    assert choose(node(), {"current": OLD}, memory).offered == OLD
    notice_other_applies(memory, "pushed", hash_of(OLD))
    assert choose(node(), {"current": OLD}, memory).offered is None


def test_a_document_that_no_node_tried_does_not_become_current():
    assert not any("Publish the current" in title for title in titles(without_ssh("/new", ready="False")))


def reported(path, ready="True", **report):
    situation = running("cp1 w1", agent=True, disruption_rules=RULES, os_configs=file(path))
    situation.drift_checked, situation.live.offers = True, {"node.w1": {"current": OLD, "owner": "uid"}}
    situation.live.nodes["w1"]["metadata"]["uid"] = "uid"
    situation.live.nodes["w1"]["status"]["conditions"][0]["status"] = ready
    facts = host_of(situation, "w1").facts
    known = {"format": 1, "hash": hash_of(OLD), "secret": "osc", "needs": "none", "python": facts.python}
    annotations = situation.live.nodes["w1"]["metadata"]["annotations"]
    annotations[agent_protocol.REPORT] = json.dumps({**known, "reads": "node.w1", "record": facts.record, **report})
    unreachable(situation, "w1")
    return situation


def without_ssh(path, ready="True", **report):
    return plan_configure(reported(path, ready, **report))


def test_a_node_without_ssh_is_finished_through_its_agent():
    cordon(situation := reported("/boot/new"), "w1", "configure")
    plan = decide("configure", situation)
    assert (plan.problems, "Uncordon w1" in titles(plan)) == ([], True)


def test_the_pool_gets_a_document_only_after_its_nodes_have_proved_it():
    plan = without_ssh("/boot/new")
    assert plan.summary[0] == "w1: disruption reboot: change /boot/new, /old."
    wanted = ["Publish the next", "Drain batch 1", "Release w1", "Uncordon w1", "Publish the current"]
    assert [start for title in titles(plan) for start in wanted if title.startswith(start)] == wanted
    assert not any("w1" in title or "Publish" in title for title in titles(without_ssh("/old")))


@pytest.mark.parametrize("report", [{"python": '/bin/sh" -c "id'}, {"format": 2}, {"needs": 1}, {"secret": "other"}])
def test_a_report_that_cannot_be_used_leaves_the_node_unreachable(report):
    assert without_ssh("/new", **report).shortfalls == ["w1: skipped: unreachable."]


def test_an_agent_that_has_just_moved_does_not_go_back_to_its_secrets_first_document():
    memory = {"current": "the pool's", "applied": hash_of(OLD)}
    notice_other_applies(memory, hash_of(OLD), hash_of(OLD))
    assert choose(node(), {"current": OLD}, memory).offered is None


def own_files(edition="one"):
    files = [
        {**file("/own", f"only-{name}-{edition}")[0]["spec"]["files"][0], "hostName": name} for name in ("w1", "W2")
    ]
    return [*file("/shared", "for-the-pool"), {"spec": {"files": files}}]


def test_a_host_gets_no_other_hosts_files():
    document = pool_document(documents(os_configs=own_files()))
    assert host_files(for_host(document, "w2")) == {("w2", "/own")}
    assert "only-" not in json.dumps(for_host(document, "w3"))


@pytest.mark.parametrize("known", [True, False])
def test_the_handover_changes_the_program_and_shows_no_hosts_file(known):
    applied = merge(documents(os_configs=own_files()))
    before = pool_document(documents(os_configs=own_files()))
    wanted = with_program(pool_document(documents(os_configs=own_files("two"))), "bmV3")
    shared = handover(for_host(before, "w1") if known else None, for_host(wanted, "w1"), hash_of(before))
    assert "only-" not in json.dumps(shared)
    assert ("for-the-pool" in json.dumps(shared)) != known
    assert hash_of(shared) == hash_of(before)
    paths = ["/etc/slipway/agent.json", agent_protocol.PROGRAM]
    assert changes(applied, for_this_node(shared, applied), "w1") == (paths, [agent_protocol.UNIT])


def with_tokens(ready="True", **report):
    """An earlier release set up w1, which SSH reaches, and w2, which it does not."""
    situation = running("cp1 w1 w2", agent=True, disruption_rules=RULES, os_configs=own_files())
    shared = pool_document(documents(os_configs=own_files()))
    situation.drift_checked, situation.node_agent, situation.live.offers = True, "bmV3", {"osc": {"current": shared}}
    for name in ("w1", "w2"):
        facts = host_of(situation, name).facts
        edit(facts, agent_token="digest")
        known = {"format": 1, "hash": hash_of(shared), "secret": "osc", "needs": "none", "hostname": name}
        known.update(python=facts.python, record=facts.record, **(report if name == "w2" else {}))
        situation.live.nodes[name]["metadata"].update(uid=name, annotations={agent_protocol.REPORT: json.dumps(known)})
    situation.live.nodes["w2"]["status"]["conditions"][0]["status"] = ready
    unreachable(situation, "w2")
    return situation


def actions(steps):
    return [step.kind for step in steps]


def published(steps, name):
    offers = (vars(step) for step in steps if step.kind == "publish_to_agents")
    return [(each["slot"], hash_of(each["document"])) for each in offers if name in each["hostnames"]]


def test_configure_moves_an_agent_without_ssh_and_drains_nothing():
    plan = plan_configure(with_tokens())
    assert "w2: disruption restart: change /etc/slipway/agent.pyz; restart slipway-agent.service." in plan.summary
    assert "drain" not in actions(plan.steps)
    assert actions(plan.steps)[-2:] == ["remove_agent_token", "revoke_agent_token"]
    assert [slot for slot, _hash in published(plan.steps, "w2")] == ["current", "next", "current"]


def test_a_job_that_does_not_configure_such_a_node_gives_it_what_configure_would():
    pools = Pools(with_tokens(), {})
    steps = [*pools.opening(), *pools.closing(promote=False)]
    assert actions(steps) == [
        "publish_to_agents",
        "publish_to_agents",
        "release_to_agents",
        "publish_to_agents",
        "remove_agent_token",
        "revoke_agent_token",
    ]
    assert published(steps, "w2") == published(plan_configure(with_tokens()).steps, "w2")
    assert "release_to_agents" not in actions(Pools(with_tokens(needs="drain"), {}).closing(promote=False))


def test_a_node_that_is_down_keeps_the_record_of_what_it_runs():
    situation = with_tokens(ready="False")
    shared = situation.live.offers["osc"]["current"]
    offered = published(plan_configure(situation).steps, "w2")
    assert [each for slot, each in offered if slot == "current"] == [hash_of(shared)]
    situation.live.offers = {"osc": {}, "node.w2": {"current": for_host(shared, "w2"), "owner": "w2"}}
    assert "revoke_agent_token" not in actions(plan_configure(situation).steps)


def test_a_node_cannot_get_files_by_reporting_anothers_host_name():
    assert "w2 has the same host name as w1" in " ".join(plan_configure(with_tokens(hostname="W1")).problems)


@pytest.mark.parametrize(
    ("owner", "agent", "expected"),
    [("uid", True, []), ("old", True, ["publish_to_agents"]), ("uid", False, ["withdraw_from_agents"])],
)
def test_a_secret_is_for_one_node_with_an_agent(owner, agent, expected):
    situation = running("cp1 w1", agent=agent)
    situation.live.nodes["w1"]["metadata"]["uid"] = "uid"
    situation.live.offers = {"node.w1": {"current": pool_document(documents()), "owner": owner}}
    assert actions(Pools(situation, {"w1": documents()}).closing(promote=True)) == expected


def test_the_hosts_of_a_pool_may_differ():
    situation = running("cp1 w1 w2", agent=True)
    edit(host_of(situation, "w2").settings, os_configs=file("/a"))
    assert plan_configure(situation).problems == []


def test_an_error_on_the_node_has_no_pods_log_and_no_hosts_file():
    error = "Bad line only-w1-one. Its log ends:\n  KEY=planted\n" + "x" * 5000 + "\nIt was rolled back."
    shown = for_the_node(error, [None, merge(own_files())])
    assert "only-w1" not in shown
    assert "planted" not in shown
    assert shown.endswith("It was rolled back.")
    assert len(shown) <= 3000
