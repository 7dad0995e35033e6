import json
import os

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._node.backup import restore
from ansible_collections.slipway.kube.plugins.module_utils._node.observe import facts, identity
from ansible_collections.slipway.kube.plugins.module_utils._node.repair import first_aid

LINKS = [
    {"ifname": name, "addr_info": [{"scope": "global", "family": "inet", "local": address, "prefixlen": 24}]}
    for name, address in (("kube-ipvs0", "10.96.0.1"), ("eth0", "192.0.2.1"), ("eth1", "198.51.100.1"))
]


@pytest.fixture(autouse=True)
def machine(host):
    host.install("ip")
    host.answer("ip -json address", json.dumps(LINKS))
    host.answer("route show default", json.dumps([{"dev": "eth0", "metric": 9}, {"dev": "eth1"}]))


def test_a_bare_host_is_read_and_stays_bare(host):
    host.write({"/proc/swaps": "Filename\n/swap file\n", "/etc/ufw/ufw.conf": "ENABLED=yes\n", "/usr/sbin/ufw": ""})
    host.write({"/proc/net/tcp": "sl\n0: 00000000:192B 0:0 0A\n1: 00000000:0016 0:0 01\n"})
    found = facts.observe(None, await_work=True)
    assert (found.swap, found.firewall, found.listening) == (["/swap"], "ufw", [6443])
    assert (found.addresses, found.default_addresses) == (["192.0.2.1/24", "198.51.100.1/24"], ["198.51.100.1"])
    assert (found.joined, found.traces, found.ca, facts.documents()) == (False, False, None, {})
    assert not os.path.exists("/var/lib/slipway")


def test_a_node_of_anothers_is_read_where_its_unit_says(host):
    host.write({"/etc/kubernetes/kubelet.conf": "", "/etc/own.yaml": "containerRuntimeEndpoint : /run/crio.sock\n"})
    host.write({"/etc/kubelet.env": '# --config=/etc/old.yaml\nARGS="--config=/etc/own.yaml"\n'})
    host.answer("EnvironmentFiles", "EnvironmentFiles=/etc/kubelet.env (ignore_errors=yes)\n")
    found = facts.observe(None, await_work=False).installation
    assert (found["runtime"], found["socket"], list(facts.documents())) == ("crio", "unix:///run/crio.sock", ["config"])


def test_a_damaged_record_is_named(host):
    host.write({"/etc/slipway/node.json": "{"})
    with pytest.raises(SlipwayError, match=r"node\.json is damaged"):
        facts.observe(None, await_work=False)


def test_another_host_at_the_address_is_not_stopped(host):
    identity.prove({"ca": None, "node_name": None, "orphan": False})
    with pytest.raises(SlipwayError, match="leads to a bare host, and the plan was made for cp1"):
        restore.stop({"ca": "abc", "node_name": "cp1", "orphan": False})
    assert host.ran == []


def test_etcd_data_that_was_there_is_seen_and_not_restored_over(host):
    host.write({"/var/lib/etcd/lost+found/x": ""})
    assert not facts.observe(None, await_work=False).foreign_etcd_data
    host.write({"/var/lib/etcd/member/db": ""})
    assert facts.observe(None, await_work=False).foreign_etcd_data
    with pytest.raises(SlipwayError, match="not this cluster's"):
        restore.refuse_foreign_data("/var/lib/etcd")


def test_a_repair_restarts_only_what_is_there_and_dead(host):
    host.units["slipway-haproxy.service"]["LoadState"] = "not-found"
    for name in ("containerd", "slipway-routes", "slipway-agent"):
        host.units[f"{name}.service"]["ActiveState"] = "active"
    assert first_aid.revive(register=False) == ["kubelet"]


def test_evidence_has_no_command_line_and_ten_are_kept(host):
    host.answer("--failed", "run-1.service loaded failed failed /bin/login --password=secret")
    host.write({f"{first_aid.EVIDENCE}/evidence-2001{day:02}.txt": "" for day in range(12)})
    text = first_aid.gather_evidence("")
    assert ("run-1.service" in text, "secret" in text) == (True, False)
    assert os.path.exists(first_aid.save_evidence(text))
    assert len(os.listdir(first_aid.EVIDENCE)) == 10
