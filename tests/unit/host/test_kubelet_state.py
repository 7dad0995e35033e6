import pytest
from ansible_collections.slipway.kube.plugins.module_utils._node.kubeadm import kubelet_state


@pytest.fixture
def kubelet(monkeypatch, tmp_path):
    """The kubelet's folder, and a function that links another version."""

    def link(version):
        monkeypatch.setattr(kubelet_state, "_running", lambda: f"/opt/slipway/kubelet-{version}/bin/kubelet")

    monkeypatch.setattr(kubelet_state, "SAVED", str(tmp_path / "saved.json"))
    monkeypatch.setattr(kubelet_state, "_FOLDER", str(tmp_path))
    monkeypatch.setattr(kubelet_state.systemd, "systemctl", lambda *words: None)
    link("1.31.4")
    (tmp_path / "kubeadm-flags.env").write_text("31")
    for minor in ("32", "33"):
        kubelet_state.before_migration()
        (tmp_path / "kubeadm-flags.env").write_text(minor)
    (tmp_path / "cpu_manager_state").write_text("old")
    assert not kubelet_state.before_switch("1.31.4", "1.33.4")
    link("1.33.4")
    (tmp_path / "cpu_manager_state").write_text("new")
    (tmp_path / "actuated_pods_state").write_text("new")
    return tmp_path, link


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_rollback_gives_the_old_kubelet_what_it_started_with(kubelet, interrupted):
    folder, _link = kubelet
    if interrupted:
        kubelet_state.before_switch("1.31.4", "1.33.4")
    kubelet_state.restore()
    files = {path.name: path.read_text() for path in folder.iterdir() if path.name != "saved.json"}
    assert files == {"kubeadm-flags.env": "31", "cpu_manager_state": "old"}


def test_the_next_try_has_the_migrated_flags_again(kubelet):
    folder, link = kubelet
    kubelet_state.restore()
    link("1.31.4")
    assert kubelet_state.before_switch("1.31.4", "1.33.4")
    assert (folder / "kubeadm-flags.env").read_text() == "33"


def test_an_earlier_switch_of_the_runtime_leaves_nothing_stale(kubelet):
    folder, _link = kubelet
    kubelet_state.before_switch("1.33.4", "1.33.4")
    (folder / "kubeadm-flags.env").write_text("edited since")
    kubelet_state.before_migration()
    (folder / "kubeadm-flags.env").write_text("34")
    kubelet_state.before_switch("1.33.4", "1.34.3")
    kubelet_state.restore()
    assert (folder / "kubeadm-flags.env").read_text() == "edited since"
