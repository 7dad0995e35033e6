"""imageRef and readinessProbe, against a registry on loopback."""

import hashlib
import io
import json
import tarfile

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._node.osc import applied
from ansible_collections.slipway.kube.plugins.module_utils._osc.changes import changes_since
from ansible_collections.slipway.kube.plugins.module_utils._osc.document import merge
from ansible_collections.slipway.kube.plugins.module_utils._system.commands import architecture


class Registry:
    def __init__(self):
        self.content, self.asked, self.down = {}, [], False

    def __call__(self, _method, path, _body):
        self.asked.append(path)
        key = path.partition("?")[0].rpartition("/")[2]
        return (503, b"") if self.down else (200, self.content[key]) if key in self.content else (404, b"")

    def add(self, data, **descriptor):
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
        self.content[digest] = data
        return {"digest": digest, "mediaType": "tar+gzip", **descriptor}

    def push(self, *layers):
        """In a layer, text is a link's target."""
        own = self.add({"layers": [self.add(archive(layer)) for layer in layers]})
        other = {"digest": "sha256:" + "0" * 64, "platform": {"os": "linux", "architecture": "s390x"}}
        index = self.add({"manifests": [other, {**own, "platform": {"os": "linux", "architecture": architecture()}}]})
        self.content["v1"] = self.content[index["digest"]]


def archive(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as members:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname = tarfile.SYMTYPE, content
            else:
                member.size = len(content)
            members.addfile(member, None if isinstance(content, str) else io.BytesIO(content))
    return packed.getvalue()


@pytest.fixture
def registry(serve):
    registry = Registry()
    registry.url = serve(registry)
    return registry


@pytest.fixture
def pull(host, registry):
    def apply(path="/bin/tool", **options):
        content = {"imageRef": {"image": "images.test/a/tool:v1", "filePathInImage": path}}
        cri = {"containerd": {"registries": [{"upstream": "images.test", "server": registry.url}]}}
        units = [{"name": "tool.service", "content": "[Service]", "filePaths": ["/opt/tool"]}]
        return host.apply(files=[{"path": "/opt/tool", "content": content}], units=units, cri=cri, **options)

    host.install("containerd.service", running=True)
    return apply


def test_the_top_layer_wins_and_check_mode_writes_nothing(host, registry, pull):
    registry.push({"bin/tool": b"old"}, {"./bin/tool": b"new\0"}, {"other": b""})
    before = host.snapshot()
    assert "/opt/tool" in pull(check=True).files
    assert host.snapshot() == before
    pull()
    assert host.path("/opt/tool").read_bytes() == b"new\0"


def test_layers_are_fetched_only_for_a_moved_tag_or_for_drift(host, registry, pull):
    registry.push({"bin/tool": b"1"})
    pull()
    registry.asked.clear()
    assert not pull().changed
    assert not any("/blobs/" in path for path in registry.asked)
    registry.push({"bin/tool": b"2"})
    assert pull().restarted == ["tool.service"]
    host.put("/opt/tool", "edited")
    assert pull().files == ["/opt/tool"]
    assert host.path("/opt/tool").read_bytes() == b"2"


def test_an_outage_matters_only_if_the_file_is_needed(host, registry, pull):
    registry.push({"bin/tool": b"1"})
    pull()
    registry.down = True
    assert not pull().changed
    host.put("/opt/tool", "edited")
    with pytest.raises(SlipwayError, match=r"/opt/tool: content.imageRef: .* cannot be pulled"):
        pull()


@pytest.mark.parametrize(
    ("top", "message"),
    [
        ({"bin/.wh.tool": b""}, "has no file /bin/tool"),
        ({".wh.bin": b""}, "has no file /bin/tool"),
        ({"bin/.wh..wh..opq": b""}, "has no file /bin/tool"),
        ({"bin/tool": "/etc/passwd"}, "is a link to /etc/passwd"),
        ({"bin": "usr/bin"}, "/bin is a link"),
    ],
)
def test_what_is_no_file_of_the_image_is_refused(host, registry, pull, top, message):
    registry.push({"bin/tool": b"hidden"}, top)
    before = host.snapshot()
    with pytest.raises(SlipwayError, match=message):
        pull()
    assert host.snapshot() == before


def test_a_damaged_layer_is_refused(registry, pull):
    registry.push({"bin/tool": b"1"})
    registry.content[next(iter(registry.content))] = archive({"bin/tool": b"2"})
    with pytest.raises(SlipwayError, match="does not match its digest"):
        pull()


def test_a_probed_mirror_is_used_only_once_it_answers(host, registry):
    def apply(url):
        mirror = {"upstream": "images.test", "readinessProbe": True, "hosts": [{"url": url}]}
        return host.apply(cri={"containerd": {"registries": [mirror]}})

    host.install("containerd.service", running=True)
    path, silent = host.path("/etc/containerd/certs.d/images.test/hosts.toml"), registry.url.replace("http", "https")
    assert "does not answer yet" in apply(silent).warnings[0]
    assert not path.exists()
    assert apply(registry.url).warnings == []
    assert not apply(silent).changed
    assert f'"{registry.url}"' in path.read_text()


def test_the_controller_foresees_a_new_mode_and_an_edit(host, registry, pull):
    def is_foreseen(**more):
        content = {"imageRef": {"image": "images.test/a/tool:v1", "filePathInImage": "/bin/tool"}}
        spec = {"files": [{"path": "/opt/tool", "content": content, **more}], "cri": {"name": "containerd"}}
        return "/opt/tool" in changes_since(applied.describe(str(host.root)), merge([{"spec": spec}]))[0]

    registry.push({"bin/tool": b"1"})
    pull()
    assert (is_foreseen(), is_foreseen(permissions=0o755)) == (False, True)
    host.put("/opt/tool", "edited", 0o600)
    assert is_foreseen()
