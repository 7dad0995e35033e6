import subprocess

from ansible_collections.slipway.kube.plugins.module_utils._node.install import images


def test_a_sandbox_image_that_a_pod_has_pulled_is_pinned_all_the_same(monkeypatch):
    """kubeadm's health check runs it as a pod, on any node."""
    named, commands = ["r/kube-proxy:v1", "r/pause:3"], []

    def run(argv, **_options):
        commands.append(argv[2:])
        return subprocess.CompletedProcess(argv, 0, "\n".join(named))

    monkeypatch.setattr(images, "run", run)
    monkeypatch.setattr(images.installation, "ctr", lambda: ["ctr"])
    monkeypatch.setattr(images.kubeadm, "images", lambda version, documents: named)
    assert images.pull("1.34.3", [], False, {}) == (False, [])
    assert commands[1:] == [["label", "r/pause:3", "io.cri-containerd.pinned=pinned"]]
