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


def test_an_image_that_was_coming_in_at_a_power_cut_is_fetched_anew(host):
    host.install("ctr")
    host.answer("images list", "REF TYPE DIGEST\nr/a:1 t sha256:1\nsha256:9 t sha256:1\nr/b:1 t sha256:2\n")
    host.answer("images list --quiet", "r/a:1 r/b:1")
    leases = "dead 2001-01-01T00:00:00Z gc.expire=a\nkept 2001-01-01T00:00:00Z -\nlive 2999-01-01T00:00:00Z gc.expire=a"
    host.answer("leases list", leases)
    host.write({images.UNSYNCED: '{"images": ["r/a:1"], "boot": "earlier"}', "/var/lib/containerd/a": ""})
    assert images.absent(["r/a:1", "r/b:1"]) == ["r/a:1"]
    images.load("/archive", ["r/a:1"])
    order = [line.split(" images ")[-1] for line in host.ran if " list" not in line and "label" not in line]
    assert order[-3:] == [
        "remove --sync r/a:1 sha256:9",
        "import /archive",
        "sync --file-system -- /var/lib/containerd",
    ]
    assert [line.split("--sync ")[1] for line in host.commands("leases delete")] == ["dead"]
    assert images.absent(["r/a:1"]) == []
