import hashlib
import json

import pytest
import yaml
from ansible_collections.slipway.kube.plugins.module_utils._model.facts import HostFacts
from ansible_collections.slipway.kube.plugins.plugin_utils._input.host_documents import add_to

SERVER = """
spec:
  containers:
  - name: sidecar
    image: sidecar:1
    command: [--secure-port=1]
  - command:
    - kube-apiserver
    - --advertise-address=fd00::1
    - "--secure-port"
    - 8443
    # - --encryption-provider-config=/old.yaml
    - --profiling
    - --v=2
    image : 'registry:5000/kube-apiserver:v1.34.3@sha256:00'
    name: kube-apiserver
"""
SERVING = HostFacts(was_read=True, components={"kube-apiserver": {}})


@pytest.mark.parametrize(
    "text",
    [SERVER, SERVER.replace("\n", "\r\n"), f"kind: Pod\t\nspec: {{a: b}}{SERVER}", json.dumps(yaml.safe_load(SERVER))],
)
def test_a_static_pod_is_read_as_yaml_means_it(text):
    facts = add_to(SERVING, {"kube-apiserver": text})
    assert (facts.api_address, facts.api_port, facts.api_image_tag) == ("fd00::1", 8443, "v1.34.3")
    assert facts.encryption_flag is None
    assert facts.component_flags["kube-apiserver"]["v"] == hashlib.sha256(b"2").hexdigest()


@pytest.mark.parametrize("text", ["", "a: [", "[1]", "spec: 1", "spec: {containers: []}", "spec: {containers: [1]}"])
def test_a_damaged_static_pod_leaves_its_host_observed(text):
    facts = add_to(SERVING, {"kube-apiserver": text, "etcd": text, "instance-config": text})
    assert (bool(facts), facts.api_address, facts.api_port, facts.etcd_tag) == (True, None, 6443, None)
    assert facts.damaged_manifests == [f"/etc/kubernetes/manifests/{name}.yaml" for name in ("etcd", "kube-apiserver")]


def test_flags_are_found_behind_a_shell():
    server = {"name": "a", "image": "a", "command": ["sh", "-c", "exec kube-apiserver --secure-port=8443 --v=2"]}
    assert add_to(SERVING, {"kube-apiserver": json.dumps({"spec": {"containers": [server]}})}).api_port == 8443


@pytest.mark.parametrize(("text", "fails"), [("failCgroupV1 : no", False), ("# failCgroupV1: true\na: 1", None)])
def test_the_kubelets_files_are_read(text, fails):
    texts = {"config": text, "instance-config": "containerRuntimeEndpoint : unix:///run/crio.sock"}
    facts = add_to(HostFacts(installation={"runtime": "crio"}), texts)
    assert (facts.installation["fails_on_cgroup_v1"], facts.instance_socket) == (fails, "unix:///run/crio.sock")


def test_feature_gates_are_read_from_static_pods_and_the_kubelets_file():
    given = HostFacts(was_read=True, kubelet_config="featureGates: {A: false}", kubelet_gates={"/env": {"B": True}})
    facts = add_to(given, {"kube-apiserver": SERVER.replace("--v=2", "--feature-gates=C=true")})
    assert facts.kubelet_gates == {"/env": {"B": True}, "/var/lib/kubelet/config.yaml": {"A": False}}
    assert facts.component_gates == {"kube-apiserver": {"C": True}}
