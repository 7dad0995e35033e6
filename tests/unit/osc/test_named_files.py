import json

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._node.control_plane import (
    component_restart,
    control_plane,
    stored_keys,
)
from ansible_collections.slipway.kube.plugins.module_utils._node.osc.apply import remove_all

MANIFEST = """\
spec:
  containers:
  - command:
    - kube-apiserver
    - --audit-policy-file=/in/audit.yaml
    - --admission-control-config-file=/in/admission.yaml
    - --encryption-provider-config=/in/keys.json
    name: kube-apiserver
    volumeMounts:
    - mountPath: /in
      name: mine
    - name: spare
      mountPath: /spare
  volumes:
  - hostPath:
      path: /etc/mine
      type: Directory
    name: mine
  - name: spare
    hostPath:
      path: /etc/spare
status: {}
"""


def keys(*names, **secrets):
    listed = [{"name": name, "secret": secrets.get(name, f"secret-of-{name}")} for name in names]
    resources = [{"resources": ["secrets"], "providers": [{"aescbc": {"keys": listed}}]}]
    return json.dumps({"kind": "EncryptionConfiguration", "resources": resources})


FILES = {
    "/etc/mine/audit.yaml": "level: None",
    "/etc/mine/admission.yaml": "plugins:\n- path: webhook.yaml\n",
    "/etc/mine/webhook.yaml": "kubeConfigFile: /in/kubeconfig\n",
    "/etc/mine/kubeconfig": "server: https://example.org",
    "/etc/mine/keys.json": keys("a"),
    "/etc/spare/unnamed": "",
}


class Server:
    """It does not start on a policy that says FAILS."""

    def __init__(self, host):
        self.host, self.starts, self.stored, self.several, self.on_start = host, [], {"aescbc:v1:a": 2}, False, None

    def restart(self, _component, _timeout, verify):
        if self.on_start:
            self.on_start()
        self.starts.append(self.host.path("/etc/mine/audit.yaml").read_text())
        if verify and "FAILS" in self.starts[-1]:
            raise SlipwayError("kube-apiserver keeps crashing.")

    def apply(self, check=False, **changes):
        texts = {path: changes.get(path.rpartition("/")[2].partition(".")[0], text) for path, text in FILES.items()}
        files = [
            {"path": path, "content": {"inline": {"data": text}}} for path, text in texts.items() if text != "GONE"
        ]
        return self.host.apply(files=files, check=check)


@pytest.fixture
def server(host, monkeypatch):
    server = Server(host)
    monkeypatch.setattr(component_restart, "restart", server.restart)
    monkeypatch.setattr(control_plane, "ask", lambda name: {"error": None})
    monkeypatch.setattr(control_plane, "has_started_since", lambda name, path: True)
    monkeypatch.setattr(stored_keys, "usage", lambda matters: {"secrets.": server.stored})
    monkeypatch.setattr(stored_keys, "has_several_api_servers", lambda: server.several)
    server.apply()
    host.put("/etc/kubernetes/manifests/kube-apiserver.yaml", MANIFEST)
    return server


@pytest.mark.parametrize("check", [False, True])
@pytest.mark.parametrize("name", ["audit", "keys", "webhook", "kubeconfig"])
def test_a_file_that_is_still_named_is_not_dropped(server, host, name, check):
    before = host.snapshot()
    with pytest.raises(SlipwayError, match=f"kube-apiserver still names /etc/mine/{name}"):
        server.apply(check, **{name: "GONE"})
    assert host.snapshot() == before


def test_a_file_goes_together_with_its_last_mention(server):
    assert server.apply(admission="plugins: []", webhook="GONE", kubeconfig="GONE").restarted == ["kube-apiserver"]


def test_a_mounted_folder_outlasts_its_last_file(server, host):
    assert server.apply(unnamed="GONE").restarted == []
    assert host.path("/etc/spare").is_dir()


def test_a_reset_removes_everything(server, host):
    remove_all(str(host.root))
    assert not host.path("/etc/mine").exists()


@pytest.mark.parametrize("name", ["audit", "kubeconfig"])
def test_a_component_restarts_once_for_a_changed_file(server, name):
    assert (server.apply(True, **{name: "new"}).restarted, server.starts) == (["kube-apiserver"], [])
    server.apply(**{name: "new"})
    assert (server.apply(**{name: "new"}).changed, len(server.starts)) == (False, 1)


def test_a_component_that_does_not_come_up_gets_its_old_file(server):
    with pytest.raises(SlipwayError, match="was rolled back"):
        server.apply(audit="FAILS")
    assert server.starts == ["FAILS", "level: None"]


def test_a_killed_apply_still_owes_the_restart(server):
    def die():
        raise KeyboardInterrupt

    server.on_start = die
    with pytest.raises(KeyboardInterrupt):
        server.apply(audit="new")
    server.on_start = None
    assert server.apply(True, audit="new").restarted == server.apply(audit="new").restarted == ["kube-apiserver"]
    assert server.starts == ["new"]


@pytest.mark.parametrize(
    ("text", "several", "cause"),
    [
        (keys("b"), False, "2 secrets are stored with the key aescbc:v1:a"),
        (keys("a", a="secret-of-another"), False, "with another secret"),
        (keys("a").replace('"secrets"', '"configmaps"'), False, "would no longer accept"),
        (keys("b", "a"), True, "while another cannot read"),
        ('{"secret": "secret-of-a"}', False, "EncryptionConfiguration"),
    ],
)
def test_keys_that_would_lose_secrets_are_refused(server, host, text, several, cause):
    server.several, before = several, host.snapshot()
    with pytest.raises(SlipwayError, match=cause) as refusal:
        server.apply(keys=text)
    assert (host.snapshot(), server.starts, "secret-of" in str(refusal.value)) == (before, [], False)


def test_a_key_is_rotated_and_never_shown(server):
    server.several = True
    outcomes = [server.apply(keys=keys("a", "b")), server.apply(keys=keys("b", "a"))]
    server.stored = {"aescbc:v1:b": 2}
    outcomes.append(server.apply(keys=keys("b")))
    assert len(server.starts) == 3 and "secret-of" not in repr(outcomes)


def test_a_key_that_a_hand_has_altered_is_put_back(server, host, monkeypatch):
    host.put("/etc/mine/keys.json", keys("a", a="a slip"))
    monkeypatch.setattr(control_plane, "has_started_since", lambda name, path: False)
    assert server.apply().files == ["/etc/mine/keys.json"]


def test_a_rollback_does_not_take_away_a_key_that_has_been_used(server, host):
    server.on_start = lambda: server.stored.update({"aescbc:v1:b": 1})
    with pytest.raises(SlipwayError, match="The new files stay"):
        server.apply(keys=keys("b", "a"), audit="FAILS")
    assert host.path("/etc/mine/keys.json").read_text() == keys("b", "a")


def test_the_kubelet_has_its_files_too(host):
    def apply(*texts):
        return host.apply(files=[{"path": "/etc/resolv.k8s", "content": {"inline": {"data": text}}} for text in texts])

    host.install("kubelet.service", running=True)
    host.put("/var/lib/kubelet/config.yaml", "resolvConf: /etc/resolv.k8s\n")
    assert apply("nameserver 10.0.0.1").restarted == ["kubelet.service"]
    with pytest.raises(SlipwayError, match="still names /etc/resolv"):
        apply()
