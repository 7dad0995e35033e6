import pytest
import yaml
from ansible_collections.slipway.kube.plugins.module_utils._node.observe import installation

SOCKET = "unix:///run/crio/crio.sock"


@pytest.mark.parametrize(
    "text",
    [
        f"containerRuntimeEndpoint: {SOCKET}\n",
        f"containerRuntimeEndpoint : {SOCKET} # ours\n",
        f"# containerRuntimeEndpoint: old\r\n'containerRuntimeEndpoint': '{SOCKET}'\r\n",
        f"containerRuntimeEndpoint:\n  {SOCKET}\n",
        f'{{\n  "containerRuntimeEndpoint": "{SOCKET}",\n  "maxPods": 5\n}}',
        f'{{"maxPods":5,"containerRuntimeEndpoint":"{SOCKET}"}}',
        'containerRuntimeEndpoint: ""\nmaxPods: 5\n',
        "containerRuntimeEndpoint:\nmaxPods: 5\n",
    ],
)
def test_a_kubelet_setting_is_read_as_yaml_means_it(text, monkeypatch):
    monkeypatch.setattr(installation, "read_text", {installation.KUBELET_CONFIG: text}.get)
    monkeypatch.setattr(installation, "is_foreign", lambda: False)
    expected = yaml.safe_load(text)["containerRuntimeEndpoint"] or None
    assert installation.kubelet_setting("containerRuntimeEndpoint") == expected


def test_the_pods_logs_are_found_where_the_kubelet_is_told_to_keep_them(monkeypatch, tmp_path):
    (log := tmp_path / "0.log").touch()
    monkeypatch.setattr(installation, "read_text", {installation.KUBELET_CONFIG: f"podLogsDir: {tmp_path}"}.get)
    monkeypatch.setattr(installation, "is_foreign", lambda: False)
    assert installation.pod_logs("*.log") == [str(log)]
