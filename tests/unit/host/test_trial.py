import contextlib
import json

import pytest
import yaml
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import RolledBack, SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._model.trial import TRIED
from ansible_collections.slipway.kube.plugins.module_utils._node.control_plane import manifests, trial, trial_pods
from ansible_collections.slipway.kube.plugins.module_utils._node.kubeadm import kubeadm, settings_files

POD = """\
spec:
  containers:
  - command:
    - {0}
    - --v=2
    image: registry.example:5000/k8s/{0}:v1.33.4
    name: {0}
  - image: sidecar:v1.0.0
"""
SERVER = POD.format("kube-apiserver")


def test_a_trial_changes_a_tag_and_a_flag_and_nothing_is_left_of_it():
    tried = trial_pods.tried(SERVER, "1.34.3")
    own, sidecar = yaml.safe_load(tried)["spec"]["containers"]
    assert own["command"] == ["kube-apiserver", "--emulated-version=1.33", "--v=2"]
    assert (trial_pods.image_in(tried), sidecar) == ([own["image"]], {"image": "sidecar:v1.0.0"})
    assert own["image"].endswith(":v1.34.3")
    assert trial_pods.tried(trial_pods.tried(SERVER, "1.34.0"), "1.34.3") == tried
    assert trial_pods.plain(tried) == SERVER


def test_new_settings_keep_the_trial_unless_they_change_its_features():
    tried, new = trial_pods.tried(SERVER, "1.34.3"), SERVER.replace("--v=2", "--v=3")
    assert settings_files.keep_identity(new, tried) == trial_pods.tried(new, "1.34.3")
    with pytest.raises(SlipwayError, match="During a trial"):
        settings_files.keep_identity(SERVER.replace("--v=2", "--feature-gates=AllAlpha=true"), tried)


@pytest.fixture
def server(host, monkeypatch):
    """Its components are healthy, on whatever version their static pods have, unless that is `broken`."""
    host.write({manifests.path_of(name): POD.format(name) for name in TRIED})
    host.broken, host.slow_kubelet, host.answering = None, False, None

    def running():
        return manifests.image_of("kube-apiserver")[1][1:]

    def faults(version, new_kubelet):
        unready = ["the kubelet does not report it Ready"] * (new_kubelet and host.slow_kubelet)
        return unready + ["it crashes"] * (running() == host.broken or version not in (None, running()))

    answer = {"gitVersion": "v1.34.3", "emulationMajor": "1", "emulationMinor": "33"}
    monkeypatch.setattr(trial.control_plane, "faults", faults)
    monkeypatch.setattr(
        trial.control_plane, "ask", lambda _name: {"error": None, "version": host.answering or running()}
    )
    monkeypatch.setattr(trial.control_plane, "read_api", lambda _path: json.dumps(answer))
    monkeypatch.setattr(trial.images, "absent", lambda _images: [])
    return host


def test_a_trial_is_no_hand_edit_and_ends_where_it_began(server):
    kubeadm.record_manifests(list(map(manifests.path_of, TRIED)))
    assert trial.begin("1.34.3", 60)
    assert (trial.observe(), kubeadm.edited_manifests()) == (
        {"base": "1.33.4", "version": "1.34.3", "stage": "running"},
        [],
    )
    assert (trial.end(60, if_ailing=True), trial.end(60, if_ailing=False)) == (False, True)
    assert (trial.observe(), manifests.text_of("kube-apiserver")) == (None, SERVER)


def test_a_host_on_which_the_new_binaries_crash_goes_back(server):
    server.broken = "1.34.3"
    with pytest.raises(RolledBack, match="it crashes"):
        trial.begin("1.34.3", 60)
    assert (trial.observe(), manifests.text_of("kube-apiserver")) == (None, SERVER)


def test_an_end_that_was_not_seen_to_work_is_still_a_trial(server):
    trial.begin("1.34.3", 60)
    server.broken = "1.33.4"
    with pytest.raises(SlipwayError, match="not healthy"):
        trial.end(60, if_ailing=False)
    assert trial.observe()["stage"] == "ending"


def test_the_kubelets_word_is_awaited_only_if_the_version_cannot_prove_the_new_pods(server):
    trial.begin("1.34.3", 60)
    server.slow_kubelet = True
    assert trial.end(60, if_ailing=False)
    server.slow_kubelet = False
    trial.begin("1.34.3", 60)
    server.slow_kubelet, server.answering = True, "1.33.4"
    with pytest.raises(SlipwayError, match="does not report it Ready"):
        trial.end(60, if_ailing=False)


@pytest.mark.parametrize(
    ("canary", "sidecars", "status", "fault"),
    [
        (False, [], 200, ""),
        (False, [], 401, "fails its livenessProbe: it gave 401"),
        (False, [{"name": "kms"}], 200, "does not report it Ready"),
        (True, [], 200, "does not report it Ready"),
    ],
)
def test_after_the_canary_a_host_makes_its_own_probes(server, serve, monkeypatch, canary, sidecars, status, fault):
    port = int(serve(lambda _method, path, _body: (status if path == "/livez" else 404, {})).rpartition(":")[2])
    probe = {"httpGet": {"host": "127.0.0.1", "port": "probe-port", "path": "/livez"}}
    container = {"name": "a", "ports": [{"name": "probe-port", "containerPort": port}], "livenessProbe": probe}
    pod = {"metadata": {"annotations": {}}, "spec": {"containers": [container, *sidecars]}}
    monkeypatch.setattr(trial.control_plane, "static_pods", lambda: dict.fromkeys(TRIED, pod))
    server.slow_kubelet = True
    with pytest.raises(SlipwayError, match=fault) if fault else contextlib.nullcontext():
        trial.begin("1.34.3", 60, canary)
    assert bool(trial.observe()) == (not fault)


def test_a_host_on_which_kubeadm_has_begun_the_commit_does_not_go_back(server):
    trial.begin("1.34.3", 60)
    kubeadm.begin("upgrade_apply", "1.34.3")
    with pytest.raises(SlipwayError, match="begun to commit"):
        trial.end(60, if_ailing=False)


@pytest.mark.parametrize("edit", [(":v1.33.4", ":v1.33.4@sha256:00"), ("- kube-apiserver", "- sh\n    - -c")])
def test_a_static_pod_of_another_shape_is_named(server, edit):
    server.write({manifests.path_of("kube-apiserver"): SERVER.replace(*edit)})
    assert trial_pods.unchangeable() == [manifests.path_of("kube-apiserver")]
