import copy
import json

import pytest
import yaml
from ansible.parsing.dataloader import DataLoader
from ansible_collections.slipway.kube.plugins.module_utils._jobs.adopt import kubelets, runtimes, static_pods
from ansible_collections.slipway.kube.plugins.module_utils._model.adoption import AsFound
from ansible_collections.slipway.kube.plugins.module_utils._model.drift_check import DriftCheck
from ansible_collections.slipway.kube.plugins.module_utils._nodespec.reserved_fields import disagreements
from ansible_collections.slipway.kube.plugins.plugin_utils._execute.adoption_steps import text_of
from hypothesis import given
from hypothesis import strategies as st
from situations import address, decide, edit, etcd_members, host_of, kinds, running, settings, titles

SECRET = "planted-secret"
NAME = "kube-scheduler"


def pod(*flags, **fields):
    container = {
        "name": NAME,
        "image": f"registry.k8s.io/{NAME}:v1.33.4",
        "command": [NAME, "--leader-elect=true", *flags],
    }
    return yaml.safe_dump({"kind": "Pod", "spec": {"containers": [{**container, **fields}]}})


def express(**present):
    found = {host: AsFound(static_pods={NAME: text}, rehearsed={NAME: pod()}) for host, text in present.items()}
    return static_pods.express({}, found, {host: address(host) for host in present})


def found_on(name, **fields):
    return {
        "kubelet_arguments": ["/usr/bin/kubelet", "--config=/k.yaml", "--v", "2", f"--node-ip={address(name)}"],
        "kubelet_config": f"kind: KubeletConfiguration\nmaxPods: 99\nreadOnlyPort: 0\naddress: {address(name)}\n",
        "server": "https://localhost:6443",
        **({"static_pods": {NAME: pod("--v=3")}, "rehearsed": {NAME: pod()}} if name.startswith("cp") else {}),
        **fields,
    }


def foreign(names="cp1 w1", **given):
    situation = running(names, **given)
    situation.live.configuration.update(kind="ClusterConfiguration", controlPlaneEndpoint="10.0.0.11:6443")
    situation.adopt_vars, situation.drift_checked = "adopted.yml", True
    for host in situation.hosts:
        installation = {"binaries": {}, "runtime": "containerd", "kubelet_config": "/k.yaml", "patches": None}
        edit(host.facts, record=None, migrated=None, installation=installation, as_found=found_on(host.name))
        host.drift_check = DriftCheck(rehearsed={NAME: pod("--v=3")})
    return situation


def test_what_all_hosts_share_is_described_and_what_is_a_hosts_own_is_not():
    situation = foreign()
    situation.live.nodes["w1"]["metadata"]["labels"] = {"team": "shop", "kubernetes.io/os": "linux"}
    situation.live.nodes["w1"]["spec"]["taints"] = [
        {"key": key, "effect": "NoSchedule"} for key in ("gpu", "node.kubernetes.io/unschedulable")
    ]
    plan = decide("adopt", situation)
    written = plan.steps[0]
    documents = {each["kind"]: each for each in written.variables["kubeadm_config"]}
    assert documents["ClusterConfiguration"]["scheduler"] == {"extraArgs": [{"name": "v", "value": "3"}]}
    assert documents["KubeletConfiguration"] == {"kind": "KubeletConfiguration", "maxPods": 99, "readOnlyPort": 0}
    assert documents["JoinConfiguration"]["nodeRegistration"]["kubeletExtraArgs"] == [{"name": "v", "value": "2"}]
    assert (written.variables["api_proxy"], "api_endpoint" in written.variables) == ("localhost:6443", False)
    assert written.by_host == {
        "labels": {"w1": {"team": "shop"}},
        "taints": {"w1": [{"key": "gpu", "value": "", "effect": "NoSchedule"}]},
    }
    takeover = plan.steps[-1].hosts["w1"]
    assert ("--node-ip=10.0.0.101" in takeover["kubelet_flags"], "readOnlyPort" in takeover["shared_settings"]) == (
        True,
        True,
    )
    assert not {"drain", "restart", "switch"} & set(kinds(plan))


def test_every_obstacle_is_named_in_one_run():
    situation = foreign(
        "cp1 w1 w2", cni_manifests=[{"kind": "Namespace", "apiVersion": "v1", "metadata": {"name": "a"}}]
    )
    edit(host_of(situation, "w1").facts, as_found=found_on("w1", kubelet_config="staticPodPath: /elsewhere"))
    edit(host_of(situation, "w2").facts, as_found=found_on("w2", kubelet_arguments=["kubelet", "--root-dir=/a b"]))
    edit(host_of(situation, "cp1").facts, as_found=found_on("cp1", static_pods={NAME: pod(image="mine:v1")}))
    plan = decide("adopt", situation)
    causes = ("slipway_cni_manifests", "staticPodPath", "--root-dir", "another image")
    assert ([cause for cause in causes if cause not in " ".join(plan.problems)], plan.steps) == ([], [])


def test_a_description_that_kubeadm_does_not_reproduce_is_refused():
    situation = foreign()
    host_of(situation, "cp1").drift_check = DriftCheck(rehearsed={NAME: pod()})
    assert "no setting makes kubeadm write kube-scheduler.yaml as it is: --v" in decide("adopt", situation).problems[0]


@pytest.mark.parametrize("job", ["bootstrap", "configure", "reset"])
def test_a_job_that_needs_it_says_to_adopt(job):
    assert "Run slipway.kube.adopt" in " ".join(decide(job, foreign(confirm="kubernetes", version="1.33.4")).problems)


@pytest.mark.parametrize(
    "edited",
    [
        pod(f"--cloud-token={SECRET}"),
        pod(f"--webhook=https://me:{SECRET}@example.com"),
        pod(env=[{"name": "A", "value": SECRET}]),
        pod() + f"metadata: {{annotations: {{checks: {SECRET}}}}}",
        pod(livenessProbe={"httpGet": {"httpHeaders": [{"name": "A", "value": SECRET}]}}),
    ],
)
def test_an_edit_that_may_be_a_secret_stays_on_the_hosts(edited):
    situation = foreign()
    edit(host_of(situation, "cp1").facts, as_found=found_on("cp1", static_pods={NAME: edited}))
    host_of(situation, "cp1").drift_check = DriftCheck(rehearsed={NAME: edited})
    plan = decide("adopt", situation)
    assert SECRET in json.dumps(plan.steps[-1].hosts["cp1"]["rehearsal"]["patches"])
    assert SECRET not in repr([plan.steps[:-1], plan.summary, plan.warnings])


def test_a_flag_with_a_hosts_address_is_that_hosts_own():
    edits = express(cp1=pod("--bind-address=10.0.0.11"))
    assert (edits.cluster["scheduler"]["extraArgs"], list(edits.patches["cp1"])) == (
        [],
        [f"{NAME}~host-bind-address+json.json"],
    )


def test_what_all_hosts_have_is_shared_though_one_has_more():
    env = [{"name": "A", "value": "1"}]
    edits = express(
        cp1=pod("--etcd-servers=10.0.0.11", env=env, resources={"limits": {"cpu": 1}}),
        cp2=pod("--etcd-servers=10.0.0.11", env=env),
    )
    shared = json.loads(edits.patches["cp2"].pop(f"{NAME}~z~shared+strategic.json"))
    assert (shared, edits.patches["cp2"]) == ({"spec": {"containers": [{"name": NAME, "env": env}]}}, {})
    assert ([host for host, _text in edits.warnings], edits.findings) == (["cp1"], [])


def test_the_file_has_the_labels_of_hosts_that_are_adopted_later():
    situation = foreign("cp1 w1 w2")
    host_of(situation, "w2").selected = False
    situation.live.nodes["w2"]["metadata"]["labels"] = {"team": "db", "kubevirt.io/schedulable": "true"}
    situation.live.nodes["w2"]["spec"]["taints"] = [
        {"key": key, "effect": "NoSchedule"} for key in ("nvidia.com/gpu", "weave.works/kured-node-reboot")
    ]
    found = decide("adopt", situation).steps[0].by_host
    assert (found["labels"], [each["key"] for each in found["taints"]["w2"]]) == (
        {"w2": {"team": "db"}},
        ["nvidia.com/gpu"],
    )


def test_the_inventory_goes_before_what_was_found_and_adds_labels():
    found = {
        "node_name": "a",
        "address": ["10.0.0.1"],
        "labels": {"a": "1", "b": "1"},
        "taints": [{"key": "t", "effect": "NoSchedule"}],
    }
    read = settings("w1", host_defaults=found, address="10.0.0.2", labels={"b": "2"})
    assert (read.node_name, read.address, read.labels, len(read.taints)) == (
        "a",
        ["10.0.0.2/32"],
        {"a": "1", "b": "2"},
        1,
    )


def test_a_control_plane_that_uses_its_own_server_has_no_proxy_for_the_workers():
    situation = foreign()
    edit(host_of(situation, "w1").facts, as_found=found_on("w1", server="https://lb.example:6443"))
    assert "api_proxy" not in decide("adopt", situation).steps[0].variables


def test_a_flag_that_kubeadm_would_put_back_is_an_obstacle():
    assert "lacks --leader-elect" in express(cp1=pod(command=[NAME])).findings[0][1]


@given(st.lists(st.dictionaries(st.sampled_from("abc"), st.sampled_from("12")), min_size=1, max_size=3))
def test_each_host_gets_its_flags_back_from_the_settings_and_its_patches(flags):
    present = {f"cp{n}": pod(*(f"--{name}={value}" for name, value in own.items())) for n, own in enumerate(flags, 1)}
    edits = express(**present)
    shared = [f"--{each['name']}={each['value']}" for each in edits.cluster.get("scheduler", {}).get("extraArgs", ())]
    for host, text in present.items():
        added = [each["value"] for patch in edits.patches[host].values() for each in json.loads(patch)]
        assert static_pods.differences(NAME, text, pod(*shared, *added)) == []


def test_another_spelling_is_no_edit():
    assert static_pods.differences(NAME, pod("--v", "3", "--profiling"), pod("--profiling=true", "--v=3")) == []


def test_a_kubelet_setting_that_differs_and_is_not_stored_is_not_the_clusters():
    assert kubelets.shared_settings([{"maxPods": 1, "a": 1}, {"maxPods": 2, "a": 1}], {}, []) == {"a": 1}
    assert kubelets.shared_settings([{"maxPods": 1}, {"maxPods": 2}], {"maxPods": 2}, []) == {"maxPods": 2}


def test_mirrors_are_described_but_never_their_logins():
    config = 'version = 2\n[plugins."io.containerd.grpc.v1.cri".registry]\nconfig_path = "/etc/containerd/certs.d"\n'
    config += f'configs."r.example".auth.password = "{SECRET}"'
    registries = {
        "docker.io": '[host."https://m.example"]\ncapabilities = ["pull", "resolve"]',
        "quay.io": '[host."https://m.example"]\nskip_verify = true # ' + f"{SECRET}\n  # {SECRET}",
        "r.example": f'[host."https://m.example".header]\nauthorization = "Basic {SECRET}"',
    }
    found = runtimes.describe(
        [AsFound(containerd_config=config, containerd_defaults="version = 2", registries=registries)]
    )
    assert found.mirrors == {"docker.io": ["https://m.example"]}
    assert [file["path"] for file in found.files] == ["/etc/containerd/certs.d/quay.io/hosts.toml"]
    assert (SECRET in repr(found), len(found.warnings)) == (False, 2)


def test_a_mirror_counts_however_each_node_spells_it():
    config = 'version = 2\n[plugins."io.containerd.grpc.v1.cri".registry]\nconfig_path = "/etc/containerd/certs.d"\n'
    plain = '[host."https://m.example"]\n'
    texts = [plain, f'server = "https://quay.io"\n{plain}capabilities = ["pull", "resolve"]', f"# Ours.\n{plain}"]

    def mirrors(texts):
        given = {"containerd_config": config, "containerd_defaults": "version = 2"}
        return runtimes.describe([AsFound(**given, registries={"quay.io": text}) for text in texts]).mirrors

    assert mirrors(texts) == {"quay.io": ["https://m.example"]}
    assert mirrors([*texts, plain.replace("m.example", "other.example")]) == {}


@pytest.mark.parametrize("text", ["{{ 6 * 7 }}", "a\n{% b %}\n", "{# c #}"])
def test_what_a_cluster_says_is_no_template_in_the_file(text):
    written = text_of("prod", {"os_configs": [text]}, {"labels": {"w1": {"a": text}}})
    loaded = DataLoader().load(written)
    assert (written.count("!unsafe"), loaded["slipway_os_configs"], loaded["adopted_hosts"]["w1"]) == (
        2,
        [text],
        {"labels": {"a": text}},
    )


def with_etcd_services(begun=""):
    names = "cp1 cp2 cp3"
    situation = running(names, adopted=True, move_etcd=True)
    situation.live.configuration.update(kind="ClusterConfiguration", etcd={"external": {"endpoints": ["https://e"]}})
    situation.live.kubelet_configuration["apiVersion"] = "kubelet.config.k8s.io/v1beta1"
    for host in situation.hosts:
        flags = {"data-dir": "/var/lib/etcd", "election-timeout": "5000", "name": host.name}
        flags["initial-advertise-peer-urls"] = f"https://{address(host.name)}:2380"
        service = {"flags": flags, "ca_key": "/ca-key.pem", "begun": host.name in begun}
        edit(host.facts, as_found={"etcd_service": service}, etcd_members=etcd_members(names))
    return situation


def test_etcd_moves_after_a_snapshot_and_each_member_after_a_check_of_the_others():
    plan = decide("adopt", with_etcd_services())
    moves = [index for index, kind in enumerate(kinds(plan)) if kind == "move_etcd"]
    assert (len(moves), any("napshot" in title for title in titles(plan)[: moves[0]])) == (3, True)
    for earlier, index in zip([0, *moves], moves):
        assert sum(" serves, before" in title for title in titles(plan)[earlier:index]) == 2
    local = plan.steps[-1].config[1]["etcd"]["local"]
    assert local == {"dataDir": "/var/lib/etcd", "extraArgs": [{"name": "election-timeout", "value": "5000"}]}


@pytest.mark.parametrize(("begun", "first"), [("cp3", ["cp3"]), ("", [])])
def test_a_member_that_is_down_goes_first_if_a_killed_run_left_it_so_and_else_blocks(begun, first):
    situation = with_etcd_services(begun)
    components = copy.deepcopy(host_of(situation, "cp3").facts.components)
    components["etcd"]["error"] = "refused."
    edit(host_of(situation, "cp3").facts, components=components)
    plan = decide("adopt", situation)
    assert ([step.host for step in plan.steps if step.kind == "move_etcd"][:1], bool(plan.problems)) == (
        first,
        not first,
    )


def test_members_that_differ_in_a_quota_do_not_move():
    situation = with_etcd_services()
    host_of(situation, "cp2").facts.as_found["etcd_service"]["flags"]["quota-backend-bytes"] = "8"
    assert "differ in quota-backend-bytes" in decide("adopt", situation).problems[0]


def test_a_member_that_has_moved_is_not_erased_before_the_others_have():
    situation = behind_proxies("10.0.0.12:6443", nodes="cp1")
    situation.live.configuration["etcd"] = {"external": {"endpoints": ["https://e"]}}
    edit(host_of(situation, "cp1").facts, component_flags={"etcd": {"name": "cp1"}})
    assert "move of etcd that is unfinished" in " ".join(decide("remove_node", situation).problems)


def behind_proxies(endpoint, **given):
    situation = running("cp1 cp2 cp3 w1", adopted=True, api_proxy="localhost:6443", **given)
    situation.live.configuration["controlPlaneEndpoint"] = endpoint
    for host in situation.hosts:
        host.record["pod_network"] = "found"
        edit(host.facts, etcd_members=[{**each, "healthy": True} for each in etcd_members("cp1 cp2 cp3")])
    return situation


@pytest.mark.parametrize(("leaving", "moves"), [("cp1", ["10.0.0.12:6443"]), ("cp2", []), ("w1", [])])
def test_an_endpoint_that_only_joins_use_moves_before_its_host_goes(leaving, moves):
    plan = decide("remove_node", behind_proxies("10.0.0.11:6443", nodes=leaving))
    before_the_drain = plan.steps[: kinds(plan).index("drain")]
    assert [step.new for step in before_the_drain if step.kind == "move_endpoint"] == moves


def test_a_host_joins_through_another_server_while_the_endpoint_is_gone():
    plan = decide("bootstrap", behind_proxies("10.0.0.19:6443", new="w2"))
    join = kinds(plan).index("kubeadm_join")
    assert ("move_endpoint" in kinds(plan)[:join], plan.steps[join].endpoint) == (True, "10.0.0.11:6443")


def test_labels_and_taints_follow_the_inventory_and_others_stay():
    situation = running("cp1 w1", labels={"a": "1"}, taints=[{"key": "t", "effect": "NoSchedule"}])
    node = situation.live.nodes["w1"]
    node["metadata"]["labels"] = {"dropped": "1", "theirs": "1"}
    node["spec"]["taints"] = [{"key": key, "effect": "NoExecute"} for key in ("dropped", "theirs")]
    node["metadata"]["annotations"]["slipway.kube/kept"] = json.dumps(
        {"format": 1, "labels": ["dropped"], "taints": ["dropped:NoExecute"]}
    )
    [change] = [step.changes["w1"] for step in decide("bootstrap", situation).steps if step.kind == "label"]
    assert (change["labels"], change["untainted"]) == ({"dropped": None, "a": "1"}, ["dropped:NoExecute"])
    assert [each["key"] for each in change["taints"]] == ["t"]


def test_one_run_names_every_kubeadm_field_that_disagrees_and_none_that_agrees():
    document = {
        "kind": "ClusterConfiguration",
        "kubernetesVersion": "v1.33.4",
        "certificatesDir": "/etc/kubernetes/pki",
        "clusterName": "other",
        "networking": {"podSubnet": "10.244.0.0/16", "serviceSubnet": "10.1.0.0/16"},
    }
    problems = " ".join(disagreements(running("cp1", version="1.33.4", kubeadm_config=[document])))
    fields = ("kubernetesVersion", "certificatesDir", "clusterName", "podSubnet", "serviceSubnet")
    assert [field for field in fields if field in problems] == ["clusterName", "serviceSubnet"]
