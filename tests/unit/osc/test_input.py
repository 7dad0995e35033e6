import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._osc.document import merge
from ansible_collections.slipway.kube.plugins.plugin_utils._input.os_configs import (
    name_static_pods,
    parse_config,
    validate_together,
)


def named(text, path="/etc/kubernetes/manifests/a.yaml"):
    merged = merge([{"spec": {"files": [{"path": path, "content": {"inline": {"data": text}}}]}}])
    return name_static_pods(merged)["spec"]["files"][0]["content"].get("pod")


def test_a_static_pod_is_named():
    assert named("\ufeffapiVersion: v1\r\nkind: Pod\r\nmetadata: {name: a}\r\n") == "default/a"
    assert named('{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "namespace": "b"}}') == "b/a"
    assert named("", "/etc/kubernetes/manifests/.keep") is None


@pytest.mark.parametrize("text", ["", "a: b: c", "kind: Deployment", "{apiVersion: v1, kind: Pod, metadata: a}"])
def test_a_manifest_that_the_kubelet_would_ignore_is_refused(text):
    with pytest.raises(SlipwayError, match=r"/etc/kubernetes/manifests/a\.yaml"):
        named(text)


def test_what_ansible_has_expanded_is_limited_too():
    value = ["x" * 1000]
    for _level in range(30):
        value = [value, value]
    for config in ({"spec": {"providerConfig": value}}, '{"spec": ' + "[" * 200 + "]" * 200 + "}"):
        with pytest.raises(SlipwayError, match="more than the limit"):
            parse_config(config)


def test_a_fault_between_documents_is_named_by_its_file_or_unit():
    ours = {"spec": {"files": [{"path": "/etc/ours", "content": {"inline": {"data": ""}}}]}}
    file = {"path": "/etc/key", "content": {"secretRef": {"name": "absent", "dataKey": "key"}}}
    with pytest.raises(SlipwayError) as refusal:
        validate_together([ours, {"spec": {"files": [file], "units": [{"name": "a.service", "filePaths": ["/b"]}]}}])
    assert [line.split(": ")[1] for line in str(refusal.value).splitlines()] == ["/etc/key", "a.service"]
