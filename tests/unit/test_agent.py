import json
import subprocess
import sys

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._agent.choice import choose, notice_other_applies
from ansible_collections.slipway.kube.plugins.module_utils._decide import agent_protocol, layout, node_config
from ansible_collections.slipway.kube.plugins.module_utils._decide.agent_config import for_this_node, pool_document
from ansible_collections.slipway.kube.plugins.module_utils._decide.configure import plan_configure
from ansible_collections.slipway.kube.plugins.module_utils._osc.document import content_hash, merge
from ansible_collections.slipway.kube.plugins.plugin_utils._agent_bundle import bundle
from situations import AGENT, cordon, host_of, running, titles, unreachable

RULES = [{"path": "/boot", "action": "reboot"}]


def file(path, text=""):
    return [{"spec": {"files": [{"path": path, "content": {"inline": {"data": text}}}]}}]


def documents(name="w1", at="1.33.4", **given):
    situation = running("cp1 w1 w2", at=at, agent=True, disruption_rules=RULES, **given)
    host = host_of(situation, name)
    shared = layout.layout_of(situation, layout.member_addresses(situation), AGENT)
    return node_config.node_config(host, shared, host.record["versions"])


def hash_of(document):
    return agent_protocol.config_of(document)["hash"]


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
    memory = {"current": "older", "applied": "older"}
    notice_other_applies(memory, "older", hash_of(OLD))
    assert choose(node(), {"current": OLD}, memory).offered == OLD
    notice_other_applies(memory, "pushed", hash_of(OLD))
    assert choose(node(), {"current": OLD}, memory).offered is None


def test_a_document_that_no_node_tried_does_not_become_current():
    assert not any("Publish the current" in title for title in titles(without_ssh("/new", ready="False")))


def without_ssh(path, ready="True", **report):
    situation = running("cp1 w1", agent=True, disruption_rules=RULES, os_configs=file(path))
    situation.surveyed, situation.live.offers = True, {"osc": {"current": OLD, "token": "t"}}
    situation.live.nodes["w1"]["status"]["conditions"][0]["status"] = ready
    facts = host_of(situation, "w1").facts
    known = {"format": 1, "hash": hash_of(OLD), "secret": "osc", "needs": "none", "python": facts["python"]}
    annotations = situation.live.nodes["w1"]["metadata"]["annotations"]
    annotations[agent_protocol.REPORT] = json.dumps({**known, "record": facts["record"], **report})
    unreachable(situation, "w1")
    return plan_configure(situation, AGENT)


def test_the_pool_gets_a_document_only_after_its_nodes_have_proved_it():
    plan = without_ssh("/boot/new")
    assert plan.summary[0] == "w1: disruption reboot: change /boot/new, /old."
    wanted = ["Publish the next", "batch 1", "Release w1", "Uncordon w1", "Publish the current"]
    assert [start for title in titles(plan) for start in wanted if title.startswith(start)] == wanted
    assert not any("w1" in title or "Publish" in title for title in titles(without_ssh("/old")))


@pytest.mark.parametrize("report", [{"python": '/bin/sh" -c "id'}, {"format": 2}, {"needs": 1}, {"secret": "other"}])
def test_a_report_that_cannot_be_used_leaves_the_node_unreachable(report):
    assert without_ssh("/new", **report).shortfalls == ["w1: is skipped: unreachable."]


def test_a_pool_shares_one_configuration():
    situation = running("cp1 w1 w2", agent=True)
    host_of(situation, "w2").settings["os_configs"] = file("/a")
    assert "w1's differs from that of w2" in plan_configure(situation, AGENT).problems[0]
    host_of(situation, "w2").settings["pool"] = "Other_Pool"
    assert plan_configure(situation, AGENT).problems == []
