from __future__ import annotations

import hashlib
import json
import tarfile

from ansible_collections.slipway.kube.tests.lab.slipway_lab import mirror, oci, registry, releases
from ansible_collections.slipway.kube.tests.lab.slipway_lab.system import write


def test_the_overlay_hides_the_cache(tmp_path):
    roots = [tmp_path / "overlay", tmp_path / "cache"]
    write(tmp_path / "cache/a/b+1", "right")
    assert mirror.locate(roots, "/a/b%2b1?x=1").read_text() == "right"
    write(tmp_path / "overlay/a/b+1", "wrong")
    assert mirror.locate(roots, "/a/b+1").read_text() == "wrong"


def test_only_files_below_a_root_are_served(tmp_path):
    write(tmp_path / "site/folder/file", "")
    write(tmp_path / "beside", "")
    for target in ("/folder", "/missing", "/../beside", f"/{tmp_path}/beside"):
        assert mirror.locate([tmp_path / "site"], target) is None


def test_a_stable_marker_names_the_newest_patch(tmp_path):
    releases.publish_stable_markers(tmp_path, ["1.34.10", "1.34.3", "1.33.4"])
    markers = {path.name: path.read_text() for path in (tmp_path / "kubernetes").iterdir()}
    assert markers == {"stable.txt": "v1.34.10", "stable-1.34.txt": "v1.34.10", "stable-1.33.txt": "v1.33.4"}


def test_a_tag_leads_to_its_files_through_the_registrys_layout(tmp_path):
    write(tmp_path / "program", "content")
    layer = oci.add_layer(tmp_path / "store", {"usr/bin/dns": tmp_path / "program", "dns": "usr/bin/dns"})
    for tag in ("v1", "v2"):
        oci.add_image(tmp_path / "store", f"registry.k8s.io/coredns/coredns:{tag}", [layer], {})
    registry.fill(tmp_path, [tmp_path / "store"])
    root = tmp_path / "docker/registry/v2"

    def blob(digest):
        value = digest.partition(":")[2]
        path = root / "blobs/sha256" / value[:2] / value / "data"
        assert hashlib.sha256(path.read_bytes()).hexdigest() == value
        return path

    tags = root / "repositories/coredns/coredns/_manifests/tags"
    first, second = (json.loads(blob((tags / tag / "current/link").read_text()).read_text()) for tag in ("v1", "v2"))
    assert first["config"] != second["config"]
    with tarfile.open(blob(first["layers"][0]["digest"])) as archive:
        assert archive.extractfile("dns").read() == b"content"
