import json
import subprocess

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._nodespec import (
    firewall,
    kubeadm_config,
    layout,
    node_config,
    swap,
)
from ansible_collections.slipway.kube.plugins.module_utils._osc.document import merge
from ansible_collections.slipway.kube.plugins.module_utils._rollout.drift.kubeadm_settings import KubeadmSettings
from situations import decide, edit, empty, etcd_members, host_of, node, running


def firewall_options(situation, name):
    host = host_of(situation, name)
    files = merge(node_config.node_config(host, layout.of_members(situation), {}))["spec"]["files"]
    return next((json.loads(f["content"]["inline"]["data"]) for f in files if f["path"] == firewall.OPTIONS), None)


def behind_ufw(situation, mode=None):
    for host in situation.hosts:
        edit(host.facts, firewall="ufw")
        host.record.update({"firewall": mode} if mode and host.record else {})
    return situation


def test_the_firewall_is_given_the_clusters_own_ports():
    situation = behind_ufw(running("cp1"), "found")
    kubelet = [{"kind": "KubeletConfiguration", "port": 11250}]
    edit(situation.hosts[0].settings, api_port=8443, kubeadm_config=kubelet)
    options = firewall_options(situation, "cp1")
    assert (options["api_port"], options["kubelet_port"]) == ("8443", "11250")


def test_the_api_is_opened_to_anyone_only_on_a_host_that_is_built_behind_its_firewall():
    assert firewall_options(behind_ufw(empty("cp1")), "cp1")["api_clients"] == [""]
    assert firewall_options(behind_ufw(running("cp1"), "found"), "cp1")["api_clients"] == [""]
    assert firewall_options(behind_ufw(running("cp1"), "none"), "cp1")["api_clients"] == []
    narrowed = behind_ufw(empty("cp1", firewall_api_clients="192.0.2.1, 2001:db8::/32"))
    assert firewall_options(narrowed, "cp1")["api_clients"] == ["192.0.2.1/32", "2001:db8::/32"]


def test_the_rules_of_an_older_cluster_or_of_a_user_who_keeps_them_stay_as_they_are():
    assert firewall_options(behind_ufw(running("cp1")), "cp1") is None
    assert firewall_options(running("cp1", new="w1"), "w1") is None
    assert firewall_options(behind_ufw(empty("cp1", ignore_preflight_errors="Firewall")), "cp1") is None
    assert (
        firewall_options(behind_ufw(running("cp1", firewall_node_port_clients="192.0.2.1")), "cp1")["api_clients"] == []
    )


def test_a_hand_over_for_the_api_leaves_the_node_ports_open():
    assert firewall_options(behind_ufw(running("cp1", firewall_api_clients="192.0.2.1")), "cp1")["node_ports"] == ""


@pytest.mark.parametrize("job", ["bootstrap", "configure", "upgrade"])
def test_a_hand_over_lets_the_nodes_of_any_pod_network_list_the_nodes(job):
    own = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "network"}}]
    situation = running("cp1 w1", firewall_api_clients="192.0.2.1", cni_manifests=own, version="1.33.4")
    situation.drift_checked = True
    for host in situation.hosts:
        host.record["pod_network"] = "manifests"
    host_of(situation, "w1").record["versions"]["runc"] = "1.1.15"
    assert any("list the Nodes" in step.title for step in decide(job, situation).steps)
    assert not any("list the Nodes" in step.title for step in decide(job, behind_ufw(situation, "handed over")).steps)


def test_a_host_is_let_in_after_its_old_node_and_member_have_gone():
    situation = behind_ufw(running("cp1 cp3", new="cp2"), "found")
    situation.live.nodes["cp2"] = node("cp2", "1.33.4", ready="Unknown")
    for name in ("cp1", "cp3"):
        edit(host_of(situation, name).facts, etcd_members=etcd_members("cp1 cp2 cp3"))
    kinds = [step.kind for step in decide("bootstrap", situation).steps]
    assert (
        kinds.index("remove_member") < kinds.index("delete_nodes") < kinds.index("admit") < kinds.index("kubeadm_join")
    )


def test_a_node_that_was_deleted_is_let_in_to_register_again():
    situation = behind_ufw(running("cp1 w1"), "none")
    del situation.live.nodes["w1"]
    first = decide("bootstrap", situation).steps[0]
    assert (first.kind, first.host, first.nodes) == ("admit", "cp1", ["10.0.0.101"])


def test_ignoring_the_check_later_cuts_no_node_off():
    assert firewall_options(behind_ufw(running("cp1", ignore_preflight_errors="all"), "found"), "cp1")


def test_the_control_plane_lets_a_host_in_before_it_joins():
    situation = behind_ufw(running("cp1 w1", new="cp2 w2"), "found")
    edit(host_of(situation, "cp1").facts, etcd_members=etcd_members("cp1"))
    steps = decide("bootstrap", situation).steps
    kinds = [step.kind for step in steps]
    admitted = {
        step.host: (step.nodes, step.members) for step in steps[: kinds.index("kubeadm_join")] if step.kind == "admit"
    }
    assert admitted.pop("w2")[0] == ["10.0.0.11", "10.0.0.12"]
    assert admitted == dict.fromkeys(("cp1", "cp2"), (["10.0.0.102", "10.0.0.12"], ["10.0.0.11", "10.0.0.12"]))
    assert decide("bootstrap", behind_ufw(running("cp1 w1"), "found")).steps == []


@pytest.mark.parametrize(("given", "ports"), [(None, "30000-32767"), ("80-90", "80-90"), ("20000+100", "20000-20100")])
def test_the_node_ports_are_the_api_servers(given, ports):
    assert (
        firewall.node_ports({"apiServer": {"extraArgs": {"service-node-port-range": given} if given else {}}}) == ports
    )


@pytest.mark.parametrize(
    ("config", "flags", "kept"),
    [
        ("failSwapOn: false", "", True),
        ('{"failSwapOn": false}', "", True),
        ("", "KUBELET_EXTRA_ARGS=--fail-swap-on=false", True),
        ("", 'KUBELET_EXTRA_ARGS="--config-dir=ROOT/more"', True),
        ("failSwapOn: true", "", False),
        ("# failSwapOn: false", "# --fail-swap-on=false", False),
    ],
)
def test_swap_goes_off_unless_the_kubelet_is_set_to_use_it(tmp_path, config, flags, kept):
    files = {
        "var/lib/kubelet/config.yaml": config,
        "etc/default/kubelet": flags.replace("ROOT", str(tmp_path)),
        "more/10.conf": "failSwapOn: false",
        "proc/swaps": "Filename\n/swap\n",
        "etc/slipway/swap-wanted": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    script = swap.SCRIPT
    for top in ("/var/", "/etc/", "/proc/"):
        script = script.replace(top, f"{tmp_path}{top}")
    systemctl = f'systemctl() {{ [ $1 = show ] && echo "{tmp_path}/etc/default/kubelet (ignore_errors=yes)"; }}'
    said = subprocess.check_output(["sh", "-c", f"{systemctl}; swapoff() {{ echo off; }}\n{script}"], text=True)
    assert (said == "", (tmp_path / "etc/slipway/swap-wanted").exists()) == (kept, kept)


@pytest.mark.parametrize(
    "own", [{}, {"shutdownGracePeriod": "5s"}, {"shutdownGracePeriodByPodPriority": [{"priority": 0}]}]
)
def test_a_users_shutdown_settings_replace_ours_whole(own):
    given = {"kubeadm_config": [{"kind": "KubeletConfiguration", **own}]}
    made = kubeadm_config.for_init(empty("cp1", **given).hosts[0], "1.34.3", ["10.0.0.11"], "api", [])[2]
    situation = running("cp1", **given)
    situation.live.kubelet_configuration.update(kubeadm_config.GRACEFUL_SHUTDOWN)
    changed = KubeadmSettings(situation, situation.live).for_host(situation.hosts[0])["documents"][2]
    for kubelet in (made, changed):
        found = {key: value for key, value in kubelet.items() if key.startswith("shutdown")}
        assert found == (own or kubeadm_config.GRACEFUL_SHUTDOWN)


def test_a_running_cluster_gets_no_graceful_shutdown_by_itself():
    situation = running("cp1")
    assert not [path for path in KubeadmSettings(situation, situation.live).changes() if "shutdownGrace" in path]
