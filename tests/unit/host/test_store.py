import hashlib
import io
import tarfile

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._model.sources import Sources
from ansible_collections.slipway.kube.plugins.module_utils._node.install import fetch, store
from ansible_collections.slipway.kube.plugins.module_utils._nodespec import artifacts
from ansible_collections.slipway.kube.plugins.module_utils._settings.readers import as_checksums
from loopback import QuietHandler, serving


@pytest.fixture
def site(monkeypatch, tmp_path):
    """Each path has a list of answers, of which the last repeats. A number is an HTTP status."""
    answers = {}

    class Handler(QuietHandler):
        def do_GET(self):
            queue = answers.get(self.path, [404])
            answer = queue.pop(0) if len(queue) > 1 else queue[0]
            self.send_response(answer if isinstance(answer, int) else 200)
            self.end_headers()
            self.wfile.write(b"" if isinstance(answer, int) else answer)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(fetch, "PAUSES", (0, 0, 0))
    for module in (artifacts, store):
        monkeypatch.setattr(module, "STORE", str(tmp_path / "store"))

    def offer(name, file, bodies, checksum):
        answers[f"/{file}"], answers[f"/{file}.sum"] = bodies, [checksum.encode()]
        url = f"{root}/{file}"
        return {"name": name, "version": "1.0.0", "url": url, "checksum_url": f"{url}.sum"}

    with serving(Handler) as root:
        yield offer


def sha(data):
    return hashlib.sha256(data).hexdigest()


def test_a_flaky_mirror_is_retried(site, tmp_path):
    download = site("kubelet", "kubelet", [503, b"cut sh", b"whole"], sha(b"whole"))
    store.stage([download])
    assert (tmp_path / "store/kubelet-1.0.0/bin/kubelet").read_bytes() == b"whole"
    assert store.lacking([download]) == []


def test_the_right_line_of_a_signed_list_is_used(site):
    listed = f"-----BEGIN PGP SIGNED MESSAGE-----\r\n\r\n{sha(b'x')}  runc.arm64\r\n{sha(b'y')} *runc.amd64\r\n"
    assert fetch.published_checksum(site("runc", "runc.amd64", [b"y"], listed)) == sha(b"y")


@pytest.mark.parametrize(
    ("bodies", "checksum", "cause"),
    [([b"evil"], sha(b"good"), "wrong checksum"), ([404], sha(b""), "lacks"), ([b"x"], "<html>", "no SHA-256")],
)
def test_one_bad_download_leaves_nothing(site, tmp_path, bodies, checksum, cause):
    with pytest.raises(SlipwayError, match=cause):
        store.stage([site("kubeadm", "kubeadm", [b"good"], sha(b"good")), site("kubelet", "kubelet", bodies, checksum)])
    assert list(tmp_path.iterdir()) == []


def test_an_archive_gives_only_programs_and_only_in_its_folder(site, tmp_path):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, mode in (("./ptp", 0o755), ("../../../outside", 0o755), ("./LICENSE", 0o644)):
            member = tarfile.TarInfo(name)
            member.mode = mode
            archive.addfile(member)
    store.stage([site("cni_plugins", "cni.tgz", [buffer.getvalue()], sha(buffer.getvalue()))])
    found = sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.is_file())
    assert found == ["store/cni_plugins-1.0.0/bin/outside", "store/cni_plugins-1.0.0/bin/ptp"]


@pytest.mark.parametrize(
    ("pin", "cause"), [(sha(b"good"), "kubelet-1.0.0-amd64 is pinned to"), ("", "lacks kubelet-1")]
)
def test_a_mirror_that_changes_a_file_and_its_checksum_is_caught_by_a_pin(site, tmp_path, pin, cause):
    download = {**site("kubelet", "kubelet", [b"evil"], sha(b"evil")), "arch": "amd64"}
    with pytest.raises(SlipwayError, match=cause):
        store.stage([{**download, "sha256": pin}])
    assert list(tmp_path.iterdir()) == []
    store.stage([{**download, "sha256": sha(b"evil")}])


def test_our_checksums_hold_only_for_upstreams_builds_and_a_users_for_all():
    def pins(sources):
        wanted = {"runc": Sources.runc_version, "cni_plugins": Sources.cni_plugins_version, "kubelet": "1.34.3"}
        return [each.get("sha256") for each in artifacts.downloads(sources, wanted, "arm64")]

    runc, plugins, kubelet = pins(Sources())
    assert (len(runc), len(plugins), kubelet) == (64, 64, None)
    assert pins(Sources(runc_url="https://mirror.test")) == [None, plugins, None]
    own = as_checksums({"runc-1.4.3-arm64": f"sha256:{'A' * 64}", "kubelet-1.33.4-arm64": "b" * 64}, "pins")
    assert pins(artifacts.in_folder(Sources(checksums=own), "/mirror")) == ["a" * 64, None, ""]


@pytest.mark.parametrize("given", [{"kublet-1.34.3-amd64": "a" * 64}, {"kubelet-1.34.3-amd64": "abc"}, ["a" * 64]])
def test_a_pin_that_would_never_count_is_refused(given):
    with pytest.raises(SlipwayError, match="slipway_checksums"):
        as_checksums(given, "slipway_checksums")
