import json

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._osc.document import merge, validate
from hypothesis import given
from hypothesis import strategies as st
from situations import decide, edit, empty, etcd_members, host_of, member, node, running, titles, unreachable


def plan(situation):
    return decide("bootstrap", situation)


def refusal(situation):
    result = plan(situation)
    assert result.problems
    assert (result.steps, result.work) == ([], {})
    return "\n".join(result.problems)


def files(result, host):
    config = merge(result.work[host]["config"])
    validate(config, "generated")
    return {file["path"]: file["content"] for file in config["spec"]["files"]}


def kubeadm_steps(result):
    return [(step.command, step.host) for step in result.steps if step.runner == "kubeadm"]


def test_workers_join_while_the_control_plane_grows_one_by_one():
    assert kubeadm_steps(plan(empty("cp1 cp2 cp3 w1", version="1.34.3"))) == [
        ("init", "cp1"),
        ("upload_certs", "cp1"),
        ("join", "cp2"),
        ("join", "w1"),
        ("wait", "cp2"),
        ("join", "cp3"),
        ("wait", "w1"),
        ("wait", "cp3"),
    ]


@given(st.permutations(["cp1", "cp2", "cp3", "w1", "w2"]), st.integers(0, 5))
def test_a_cluster_is_created_at_most_once_and_every_missing_host_joins(order, joined):
    done = ["cp1", "w1", "cp2", "w2", "cp3"][:joined]
    new = [name for name in order if name not in done]
    situation = running(" ".join(done), new=" ".join(new)) if done else empty(" ".join(order), version="1.33.4")
    commands = kubeadm_steps(plan(situation))
    assert [host for command, host in commands if command == "init"] == ([] if done else ["cp1"])
    assert sorted(host for command, host in commands if command in ("init", "join")) == sorted(new)


def test_a_finished_cluster_has_no_step_unless_it_drifted():
    result = plan(running("cp1 w1", version="1.33"))
    assert (result.problems, titles(result)) == ([], [])
    assert {work["mode"] for work in result.work.values()} == {"check_drift"}


def test_members_keep_their_versions_and_new_hosts_get_the_clusters():
    situation = running("cp1", new="w1", version="1.33", containerd_version="2.0.0")
    host_of(situation, "cp1").record["versions"]["containerd"] = "1.7.24"
    edit(
        host_of(situation, "w1").facts,
        mirror={
            "versions": ["1.33.9"],
            "problems": ["not the version that will be used"],
        },
    )
    result = plan(situation)
    assert "containerd-1.7.24" in files(result, "cp1")["/usr/local/bin/containerd"]["symlink"]["target"]
    assert "kubelet-1.33.4" in files(result, "w1")["/usr/local/bin/kubelet"]["symlink"]["target"]


def test_the_load_balancer_keeps_a_control_plane_host_that_is_down():
    situation = running("cp1 cp2 cp3", new="w1")
    unreachable(situation, "cp1")
    result = plan(situation)
    assert "server 10.0.0.11 10.0.0.11:6443" in files(result, "w1")["/etc/slipway/haproxy.cfg"]["inline"]["data"]
    assert (result.shortfalls, kubeadm_steps(result)[0]) == ([], ("join", "w1"))


def test_etcd_does_not_grow_while_a_member_is_down():
    situation = running("cp1 cp2 cp3", new="cp4 w1")
    unreachable(situation, "cp2")
    result = plan(situation)
    assert "cp4 has not joined: etcd may not grow while cp2" in result.shortfalls[0]
    assert "cp4" not in result.work


def test_no_second_cluster_is_created_beside_a_silent_host():
    situation = empty("cp1 cp2 cp3", version="1.34.3")
    unreachable(situation, "cp2")
    assert "cp2: unreachable. No cluster is created" in refusal(situation)


def test_no_cluster_is_created_over_one_whose_api_is_down():
    situation = running("cp1", new="cp2 cp3")
    situation.live, situation.api_error = None, "refused"
    assert "its API cannot be read: refused" in refusal(situation)


def test_an_unfinished_init_goes_on_where_it_began():
    situation = empty("cp1 cp2 cp3", version="1.34.3")
    edit(host_of(situation, "cp2").facts, unfinished="init", ca="ours", joined=True, listening=[6443])
    assert kubeadm_steps(plan(situation))[0] == ("init", "cp2")


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"systemd": False}, "not booted with systemd"),
        ({"arch": "riscv64"}, "is riscv64"),
        ({"cgroup": 1}, "cgroup v1, on which kubelet 1.35.0 will not start"),
        ({"listening": [2379]}, "port 2379 is in use"),
        ({"free_mib": {"/opt": 9000, "/var/lib": 10}}, "/var/lib has 10 MiB free"),
        ({"clock_offset": [59.5, 60.5]}, "59 s ahead of"),
        ({"cpus": 1}, "has one CPU"),
        ({"firewall_obstacle": "It drops."}, "It drops. To keep the rules yourself, open TCP 2379"),
        ({"containerd": "/usr/bin/containerd"}, "already has /usr/bin/containerd"),
        ({"default_addresses": []}, "no IPv4 default route"),
        ({"addresses": ["10.0.0.11/24"], "default_addresses": ["10.0.0.11"]}, "cp1, cp2 have the same address"),
        ({"addresses": ["10.0.0.12/24", "10.100.0.1/24"]}, "slipway_service_subnets 10.96.0.0/12 overlaps"),
        ({"addresses": ["10.0.1.12/24"], "default_addresses": ["10.0.1.12"]}, "not on the same subnet"),
        ({"node_name": "cp2", "ca": "theirs", "record": {"cluster": "prod"}}, "another cluster, prod"),
        ({"mirror": {"versions": ["1.35.0"], "problems": ["the mirror lacks it"]}}, "cp2: the mirror lacks it"),
    ],
)
def test_preflight(facts, cause):
    situation = empty("cp1 cp2 cp3", version="1.35.0")
    edit(host_of(situation, "cp2").facts, **facts)
    assert cause in refusal(situation)


def test_a_check_can_be_ignored_by_the_name_that_it_gives():
    situation = empty("cp1", version="1.34.3", ignore_preflight_errors="numcpu")
    edit(situation.hosts[0].facts, cpus=1, firewall_obstacle="It drops.")
    assert refusal(situation).endswith("[Firewall]")
    assert "CPU" not in refusal(situation)


def test_one_fault_on_many_hosts_is_one_line():
    situation = empty("cp1 " + " ".join(f"w{number}" for number in range(1, 100)), version="1.34.3")
    for host in situation.hosts:
        edit(host.facts, listening=[10250])
    assert "and 90 more: port 10250" in refusal(situation)
    assert "\n" not in refusal(situation)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"version": "1.34.3"}, "run slipway.kube.upgrade"),
        ({"version": "1.33.40"}, "run slipway.kube.upgrade"),
        ({"pod_subnets": "10.1.0.0/16"}, "It cannot change"),
        ({"api_endpoint": "lb"}, "It cannot change"),
        ({"cni_manifests": [{"kind": "X"}]}, "cannot change its pod network"),
    ],
)
def test_what_a_running_cluster_cannot_change(given, cause):
    assert cause in refusal(running("cp1 w1", **given))


def test_a_worker_of_another_cluster_is_refused_even_beside_a_bare_control_plane():
    for situation in (running("cp1"), empty("cp1", version="1.33.4")):
        situation.hosts.append(member("w1", "1.33.4"))
        edit(situation.hosts[-1].facts, ca="theirs")
        assert "w1: belongs to another cluster" in refusal(situation)


def test_a_range_picks_among_several_interfaces_in_both_families():
    ranges = {"pod_subnets": "fd01::/56,10.244.0.0/16", "service_subnets": "fd02::/112,10.96.0.0/12"}
    situation = empty("cp1", version="1.34.3", address=["192.168.5.0/24", "fd00::/64"], **ranges)
    situation.hosts[0].facts.addresses.extend(["192.168.5.9/24", "fd00::9/64"])
    init = plan(situation).steps[0].config[0]
    assert init["nodeRegistration"]["kubeletExtraArgs"] == [{"name": "node-ip", "value": "fd00::9,192.168.5.9"}]


def test_old_releases_get_v1beta3_and_crictl_on_arm():
    arguments = [{"name": "node-ip", "value": "10.0.0.99"}, {"name": "v", "value": 2}]
    own = {"kind": "InitConfiguration", "nodeRegistration": {"kubeletExtraArgs": arguments}}
    situation = empty("cp1", version="1.30.3", kubeadm_config=[own])
    edit(situation.hosts[0].facts, arch="arm64")
    result = plan(situation)
    init = result.steps[0].config[0]
    assert init["apiVersion"] == "kubeadm.k8s.io/v1beta3"
    assert init["nodeRegistration"]["kubeletExtraArgs"] == {"node-ip": "10.0.0.99", "v": "2"}
    downloads = json.dumps(result.work["cp1"]["downloads"])
    assert "/v1.30.0/crictl-v1.30.0-linux-arm64.tar.gz" in downloads
    assert "amd64" not in downloads


def test_a_setting_that_a_running_cluster_lacks_is_a_warning():
    own = {"kind": "ClusterConfiguration", "apiServer": {"extraArgs": [{"name": "v", "value": "2"}]}}
    situation = running("cp1", kubeadm_config=[own])
    situation.live.configuration["kind"] = "ClusterConfiguration"
    assert plan(situation).warnings[0].startswith("The cluster lacks ClusterConfiguration.apiServer.extraArgs ")
    situation.live.configuration["apiServer"] = {
        "extraArgs": [{"name": "a", "value": "b"}, {"name": "v", "value": "2"}]
    }
    assert plan(situation).warnings == []


def test_no_healthy_member_is_reconfigured_while_another_is_down():
    situation = running("cp1 cp2 cp3 w1")
    unreachable(situation, "cp3")
    assert list(plan(situation).work) == ["w1"]


def test_a_reinstalled_host_loses_its_old_member_and_node_and_joins_again():
    situation = running("cp1 cp3", new="cp2")
    situation.live.nodes["cp2"] = node("cp2", "1.33.4")
    edit(host_of(situation, "cp1").facts, etcd_members=etcd_members("cp1 cp2 cp3"))
    acts = [step for step in plan(situation).steps if step.kind in ("remove_member", "delete_nodes")]
    assert (acts[0].arguments, acts[1].names) == ({"member_id": "id-cp2", "only_if_dead": True}, ["cp2"])
    situation.live.nodes["cp2"]["status"]["addresses"][0]["address"] = "10.0.0.99"
    assert "Ready at another address" in plan(situation).problems[0]


def test_etcd_does_not_grow_beside_a_stray_member_but_workers_join():
    situation = running("cp1 cp3", new="cp4 w1")
    edit(host_of(situation, "cp1").facts, etcd_members=etcd_members("cp1 cp2 cp3"))
    result = plan(situation)
    assert "slipway.kube.remove_node" in result.shortfalls[0]
    assert kubeadm_steps(result) == [("join", "w1")]


def test_a_control_plane_node_that_registers_again_gets_its_label_and_taint():
    situation = running("cp1 w1")
    del situation.live.nodes["cp1"]
    change = plan(situation).steps[-1].changes["cp1"]
    assert "kubeadm.alpha.kubernetes.io/cri-socket" in change.pop("annotations")
    assert change == {"labels": {"node-role.kubernetes.io/control-plane": ""}, "tainted": True}


def test_a_manifest_may_have_numbers_for_keys():
    manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {9000: "a", "b": "c"}}
    assert "Apply the pod network" in titles(plan(empty("cp1", version="1.34.3", cni_manifests=[manifest])))


def with_corefile(owed):
    situation = running("cp1 w1", corefile=".:53 {\n kubernetes cluster.local\n}")
    situation.live.system_addons["coredns"] = {"text": "kubeadm's", "owed": owed}
    return situation


def test_a_creation_that_stopped_early_still_records_its_settings_and_applies_the_corefile():
    situation = with_corefile(owed=False)
    situation.live.network_digest = None
    taken = titles(plan(situation))
    assert {"Record what slipway_kubeadm_config asks for", "Roll out the settings of coredns"} <= {*taken}
    assert taken.index("Record that the Corefile is due") < taken.index("Apply the pod network")


@pytest.mark.parametrize("limited", [False, True])
@pytest.mark.parametrize("owed", [False, True])
def test_a_running_cluster_gets_its_corefile_only_if_its_creation_owes_it(owed, limited):
    situation = with_corefile(owed)
    situation.limited = limited
    made = plan(situation)
    assert ("Roll out the settings of coredns" in titles(made)) is owed
    assert any("slipway_corefile. Run slipway.kube.configure" in each for each in made.warnings) is not owed
