"""Each format is read back and compared with applying. The real programs run in tests/integration/test_render.py."""

from __future__ import annotations

import base64
import gzip
import json
import os
import stat
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

import pytest
import yaml
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._node.osc.apply import apply
from ansible_collections.slipway.kube.plugins.module_utils._osc.document import merge, validate_all
from ansible_collections.slipway.kube.plugins.module_utils._osc.render.user_data import FORMATS, render
from ansible_collections.slipway.kube.plugins.module_utils._system.document_files import read_documents
from hypothesis import given, settings
from hypothesis import strategies as st

SAMPLES = Path(__file__).resolve().parents[4] / "shared/samples/osc"
PLACEHOLDER = "<<BOOTSTRAP_TOKEN>>"
INSTALL = "[Service]\n[Install]\nWantedBy=multi-user.target\n"
AWKWARD = [
    "$a",
    "`a`",
    "'",
    '"',
    "\\",
    "\\c",
    "\\x41",
    "%41",
    "+",
    " ",
    "é",
    "🚢",
    "\x7f",
    "\x85",
    "\u2028",
    "{{a}}",
    "-",
]

names = st.lists(st.sampled_from([*AWKWARD, "a", "*", "#", ": "]), min_size=1, max_size=4).map("".join)
pieces = st.sampled_from([*AWKWARD, "\n", "\r\n", "\nEOF\n", "\0", "\x01", "\t", PLACEHOLDER]) | st.text(max_size=5)
texts = st.builds(lambda parts, times: "".join(parts) * times, st.lists(pieces, max_size=8), st.sampled_from([1, 40]))
modes = st.sampled_from([None, "0000", "0644", "0755", "04755", "02750", "01644"])


def file(path, data="text", permissions=None, **content):
    binary = isinstance(data, bytes)
    inline = {"encoding": "b64", "data": base64.b64encode(data).decode()} if binary else {"data": data}
    return {"path": path, "permissions": permissions, "content": {"inline": inline, **content}}


entries = st.one_of(
    st.builds(file, st.none(), texts, modes, transmitUnencoded=st.booleans()),
    st.builds(file, st.none(), st.binary(max_size=60), modes),
    names.map(lambda target: {"content": {"symlink": {"target": target}}}),
)
trees = st.dictionaries(st.tuples(names, names).map("/".join), entries, min_size=1, max_size=4)


def merged(**spec):
    validate_all([{"spec": spec}], "test")
    return merge([{"spec": spec}])


def below(folder, tree):
    return merged(files=[{**entry, "path": f"{folder}/{path}"} for path, entry in tree.items()])


def on_disk(folder, start):
    """Paths from `start`, with a link's target, a file's bytes and mode, or a folder's mode."""
    found = {}
    for path in Path(folder).rglob("*"):
        name, mode = f"/{path.relative_to(start)}", stat.S_IMODE(path.lstat().st_mode)
        if path.is_symlink():
            found[name] = os.readlink(path)
        elif path.is_dir():
            found[name] = mode
        else:
            path.chmod(0o600)
            found[name] = (path.read_bytes(), mode)
    return found


def applied(document, folder="/"):
    with tempfile.TemporaryDirectory() as root:
        apply(document, root)
        found = on_disk(root + folder, root)
    return {path: entry for path, entry in found.items() if not path.startswith("/var/lib/slipway")}


def only_files(found):
    return {path: entry for path, entry in found.items() if isinstance(entry, tuple)}


def read_cloud_init(content):
    found = {}
    for entry in yaml.safe_load(content).get("write_files", []):
        data = base64.b64decode(entry["content"]) if "encoding" in entry else entry["content"].encode()
        data = gzip.decompress(data) if entry.get("encoding") == "gz+b64" else data
        found[entry["path"]] = (data, int(entry["permissions"], 8))
    return found


def read_ignition(content):
    config = json.loads(content)
    found = {link["path"]: link["target"] for link in config["storage"]["links"]}
    for entry in config["storage"]["files"]:
        kind, text = entry["contents"]["source"].split(",", 1)
        data = base64.b64decode(text) if kind == "data:;base64" else unquote_to_bytes(text)
        found[entry["path"]] = (gzip.decompress(data) if "compression" in entry["contents"] else data, entry["mode"])
    return {path: entry for path, entry in found.items() if "slipway-first-boot" not in path}


def without_special_bits(found):
    files = {path: (data, mode & 0o777) for path, (data, mode) in only_files(found).items()}
    return {**{path: entry for path, entry in found.items() if isinstance(entry, str)}, **files}


@pytest.fixture(autouse=True, scope="module")
def _no_waiting_for_the_disk():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: None)
        yield


@settings(max_examples=40)
@given(trees, st.sampled_from(["C", "C.UTF-8"]))
def test_the_script_writes_what_applying_does(tree, locale):
    with tempfile.TemporaryDirectory() as folder:
        document = below(folder, tree)
        script = render(document, "bash").encode("ascii")
        subprocess.run(["bash"], input=script, check=True, umask=0o077, env={**os.environ, "LC_ALL": locale})
        assert on_disk(folder, "/") == applied(document, folder)


@given(trees)
def test_the_other_formats_hold_what_applying_writes(tree):
    document = below("/opt", tree)
    expected = applied(document)
    assert read_cloud_init(render(document, "cloud-init").encode("ascii")) == only_files(expected)
    assert read_ignition(render(document, "ignition").encode("ascii")) == without_special_bits(expected)


@given(texts | st.just(INSTALL), texts | st.just(INSTALL))
def test_units_and_containerds_files_keep_their_bytes(content, drop_in):
    document = merged(
        units=[{"name": "a.service", "content": content, "dropIns": [{"name": "b.conf", "content": drop_in}]}],
        criConfig={"cgroupDriver": "systemd", "containerd": {"registries": [{"upstream": "docker.io"}]}},
    )
    expected = only_files(applied(document))
    assert len(expected) == 4
    assert read_cloud_init(render(document, "cloud-init")) == expected
    assert read_ignition(render(document, "ignition")) == expected


@pytest.mark.parametrize("format", FORMATS)
@given(before=texts, after=texts)
def test_only_unencoded_files_show_their_placeholders(format, before, after):
    text = before + PLACEHOLDER + after
    others = {"units": [{"name": "a.service", "content": f"[Service]\nA={PLACEHOLDER}\n"}]}

    def rendered(unencoded):
        return render(merged(files=[file("/a", unencoded, transmitUnencoded=True), file("/b", text)], **others), format)

    shown = quote(PLACEHOLDER) if format == "ignition" else PLACEHOLDER
    assert rendered(text).replace(shown, "abc.def") == rendered(text.replace(PLACEHOLDER, "abc.def"))


@pytest.mark.parametrize("format", FORMATS)
def test_the_text_depends_on_neither_order_nor_encoding_nor_time(format, monkeypatch):
    units = [{"name": f"{name}.service", "content": INSTALL} for name in "ab"]
    first = render(merged(files=[file("/a", "a" * 999), file("/b")], units=units), format)
    monkeypatch.setattr(gzip.time, "time", lambda: 1)
    assert render(merged(files=[file("/b"), file("/a", b"a" * 999)], units=units[::-1]), format) == first


@pytest.mark.parametrize("format", FORMATS)
def test_the_size_limit_counts_the_compressed_text(format):
    document = merged(files=[file("/small"), file("/large", "0123456789" * 10_000)])
    size = len(render(document, format, max_bytes=2000))
    render(document, format, max_bytes=size)
    with pytest.raises(SlipwayError, match=rf"has {size} bytes.* are /large \(100000 bytes\), /small"):
        render(document, format, max_bytes=size - 1)


def test_host_name_chooses_among_files():
    document = merged(files=[file("/a", "all"), {**file("/a", "one"), "hostName": "W1"}])
    assert read_ignition(render(document, "ignition", "w1")) == {"/a": (b"one", 0o600)}
    assert read_ignition(render(document, "ignition", "w2")) == {"/a": (b"all", 0o600)}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([{"path": "/a", "content": {"imageRef": {"image": "i", "filePathInImage": "/f"}}}], "/a: content.imageRef"),
        (
            [{"path": "/a", "content": {"secretRef": {"name": "s", "dataKey": "k"}}}],
            "secretRef: the Secret s is missing",
        ),
        ([{**file("/a"), "hostName": "w1"}], "/a: has a hostName.*host_name"),
        ([file("/a", b"\xff", transmitUnencoded=True)], "/a: content.transmitUnencoded"),
        ([file("/a"), file("/a/b/c")], "/a/b/c: lies below /a"),
    ],
)
def test_what_cannot_be_expressed_is_refused(format, files, message):
    with pytest.raises(SlipwayError, match=message):
        render(merged(files=files), format)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "cloudinit"}, "Did you mean cloud-init"),
        ({"format": "bash", "max_bytes": 0}, "max_bytes: must be"),
        ({"format": "bash", "max_bytes": "16k"}, "max_bytes: must be"),
        ({"format": "bash", "host_name": 1}, "host_name: must be"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(SlipwayError, match=message):
        render(merged(), **options)


def test_ignitions_own_units_replace_none_of_the_documents():
    with pytest.raises(SlipwayError, match="needs this name"):
        render(merged(units=[{"name": "slipway-first-boot.service", "content": INSTALL}]), "ignition")


@pytest.mark.parametrize(("state", "restarted"), [(0, True), (3, False)])
def test_an_unlisted_containerd_restarts_only_if_it_runs(state, restarted):
    commands = yaml.safe_load(render(merged(criConfig={"cgroupDriver": "systemd"}), "cloud-init"))["runcmd"]
    systemctl = f'systemctl() {{ echo "$@"; [ "$2" != is-active ] || return {state}; }}'
    output = subprocess.check_output(["sh", "-c", "\n".join([systemctl, *commands])], text=True)
    assert ("restart containerd.service" in output.splitlines()) == restarted


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.yaml")), ids=lambda path: path.name)
def test_gardeners_documents_render_as_they_apply(path):
    document = merge(read_documents(str(path)))
    document["spec"]["files"] = [entry for entry in document["spec"]["files"] if "inline" in entry["content"]]
    for unit in document["spec"]["units"]:
        unit.pop("filePaths", None)
    expected = only_files(applied(document))
    assert read_cloud_init(render(document, "cloud-init", "here")) == expected
    assert read_ignition(render(document, "ignition", "here")) == expected
    subprocess.run(["bash", "-n"], input=render(document, "bash", "here").encode(), check=True)
