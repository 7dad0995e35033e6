from __future__ import annotations

import base64
import copy
import re
from pathlib import Path

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._osc.document import (
    content_hash,
    content_of,
    merge,
    validate,
    validate_all,
)
from ansible_collections.slipway.kube.plugins.module_utils._system.document_files import read_documents
from hypothesis import given, settings
from hypothesis import strategies as st

SAMPLES = Path(__file__).resolve().parents[4] / "shared/samples/osc"
SECRET = {"kind": "Secret", "metadata": {"name": "s"}, "data": {"key": "aGk="}}
FROM_SECRET = {"secretRef": {"name": "s", "dataKey": "key"}}


def file(path="/a", data="text", **fields):
    return {"path": path, "content": {"inline": {"data": data}}, **fields}


def cri(**settings):
    return {"criConfig": {"containerd": settings}}


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.yaml")), ids=lambda path: path.name)
def test_gardeners_documents_are_valid_as_published(path):
    documents = read_documents(str(path))
    for document in [*documents, merge(documents)]:
        validate(document, path.name)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        *(({"files": [file(path)]}, "files[0].path: ") for path in ("a", "/a/../b", "/a//b", "/a/", "/", "/a\n", 1)),
        ({"files": [file("/etc/kubernetes/manifests/etcd.yaml")]}, "slipway_kubeadm_config"),
        ({"files": [file("/var/lib/kubelet/config.yaml")]}, "slipway_kubeadm_config"),
        ({"files": [file(permissions=644)]}, "Write 0644, or 420 in JSON"),
        *(({"files": [file(permissions=mode)]}, "is not a mode") for mode in (-1, 4755, True, "644", "u+x")),
        ({"files": [file(permisions=420)]}, "spec.files[0].permisions: unknown field. Did you mean permissions?"),
        ({"files": [file(data=1)]}, "content.inline.data: must be text, not int"),
        ({"files": [file(data="\ud800")]}, "not valid Unicode"),
        ({"files": [file(content={})]}, "exactly one of"),
        ({"files": [file(content={"inline": {"data": ""}, **FROM_SECRET})]}, "exactly one of"),
        ({"files": [file(content={"inline": {"data": "a!", "encoding": "b64"}})]}, "is not base64"),
        ({"files": [file(hostName=name) for name in "abB"]}, "files[2].path: /a is already given by spec.files[1]"),
        ({"units": [{"name": "../a.service"}]}, "units[0].name: "),
        ({"units": [{"name": "--now.service"}]}, "units[0].name: "),
        ({"units": [{"name": "a.service", "command": "restrat"}]}, "Did you mean restart?"),
        ({"units": [{"name": "a.service", "dropIns": [{"name": "a", "content": ""}]}]}, "ending in .conf"),
        (cri(registries=[{"upstream": "../a"}]), "registries[0].upstream: "),
        (cri(plugins=[{"path": ["a"], "values": {"b": None}}]), "holds a null"),
        (cri(plugins=[{"path": ["a"], "op": "remove", "values": {}}]), "cannot go with"),
    ],
)
def test_bad_input_is_refused_by_its_field(spec, message):
    with pytest.raises(SlipwayError, match=f"^mine.yaml: .*{re.escape(message)}"):
        validate({"spec": spec}, "mine.yaml")


def test_problems_come_together():
    with pytest.raises(SlipwayError) as error:
        validate({"spec": {"files": [file("a"), file(content={})], "units": [{}]}}, "test")
    assert len(str(error.value).splitlines()) == 3


def test_problems_of_all_documents_and_of_the_host_come_together():
    documents = [{"spec": {"files": [file("a")]}}, {"spec": {"files": [file("/in"), file("/out/a", permissions=644)]}}]
    with pytest.raises(SlipwayError) as error:
        validate_all(documents, "x", lambda path: "leads out" if path.startswith("/out") else None)
    assert [line.split(": ")[:2] for line in str(error.value).splitlines()] == [
        ["x, document 1", "spec.files[0].path"],
        ["x, document 2", "spec.files[1].permissions"],
        ["x, document 2", "spec.files[1].path"],
    ]


def test_the_copy_in_gardeners_secret_is_valid():
    validate({"apiVersion": "", "kind": "", "metadata": {}, "spec": {"type": "", "purpose": ""}, "status": {}}, "test")


@given(st.dictionaries(st.sampled_from("abc"), st.text("xy\n"), min_size=1), st.randoms())
def test_the_hash_follows_the_content_alone(texts, random):
    def encoded(name, text):
        inline = {"encoding": "b64", "data": base64.b64encode(text.encode()).decode()}
        return {
            "metadata": {"name": name},
            "spec": {"files": [file(f"/{name}", permissions="0600", content={"inline": inline})]},
        }

    def digest(*documents):
        return content_hash(
            merge([{"spec": {"files": [file(f"/{name}", text) for name, text in texts.items()]}}, *documents])
        )

    apart = [encoded(name, text) for name, text in texts.items()]
    random.shuffle(apart)
    assert content_hash(merge(apart)) == digest()
    name = random.choice(sorted(texts))
    others = [
        {"files": [file(f"/{name}", texts[name] + "z")]},
        {"files": [file(f"/{name}", texts[name], permissions=0o644)]},
        {"files": [file(f"/{name}", texts[name], hostName="h")]},
        {"units": [{"name": "a.service"}]},
        {"units": [{"name": "a.service", "enable": False}]},
        cri(sandboxImage="a"),
    ]
    assert len({digest(), *(digest({"spec": spec}) for spec in others)}) == len(others) + 1


def test_a_bad_secret_is_not_quoted():
    with pytest.raises(SlipwayError, match=r"^test: data.key: is not base64. Plain text goes in stringData.$"):
        validate({**SECRET, "data": {"key": "hunter2!"}}, "test")


def test_later_documents_win():
    def drop_ins(**contents):
        return [{"name": f"{name}.conf", "content": content} for name, content in contents.items()]

    first = {
        "files": [file("/a", "1"), file("/a", "1", hostName="h"), file("/b", "1")],
        "units": [{"name": "u.service", "content": "1", "dropIns": drop_ins(x="1", y="1"), "filePaths": ["/a"]}],
        **cri(sandboxImage="1", registries=[{"upstream": "r", "server": "http://1"}], plugins=[{"path": ["1"]}]),
    }
    second = {
        "files": [file("/a", "2")],
        "units": [{"name": "u.service", "content": None, "dropIns": drop_ins(y="2"), "filePaths": ["/a", "/b"]}],
        **cri(registries=[{"upstream": "r"}], plugins=[{"path": ["2"]}]),
    }
    documents = [{"spec": first}, {"spec": second}]
    untouched = copy.deepcopy(documents)
    assert merge(documents)["spec"] == {
        "files": [file("/a", "2"), file("/b", "1")],
        "units": [{"name": "u.service", "content": "1", "dropIns": drop_ins(x="1", y="2"), "filePaths": ["/a", "/b"]}],
        "criConfig": {
            "name": "containerd",
            "containerd": {
                "sandboxImage": "1",
                "registries": [{"upstream": "r"}],
                "plugins": [{"path": ["1"]}, {"path": ["2"]}],
            },
        },
    }
    assert documents == untouched


def test_secrets_resolve_from_anywhere_in_the_list():
    document = {"spec": {"files": [file(content=FROM_SECRET)]}}
    for documents in ([SECRET, document], [merge([document]), SECRET]):
        [resolved] = merge(documents)["spec"]["files"]
        assert (content_of(resolved), resolved["content"]["sensitive"]) == (b"hi", True)
    with pytest.raises(SlipwayError, match=r"has no key key\. Did you mean keys"):
        merge([document, {**SECRET, "data": {"keys": ""}}])


EVERYTHING = [
    SECRET,
    {
        "spec": {
            "files": [file(permissions="0644", hostName="h"), file("/b", content=FROM_SECRET)],
            "units": [{"name": "a.service", "dropIns": [{"name": "a.conf", "content": ""}], "filePaths": ["/a"]}],
            **cri(registries=[{"upstream": "r", "hosts": [{"url": "u"}]}], plugins=[{"path": ["a"], "values": {}}]),
        },
        "status": {"extensionFiles": [file("/c")]},
    },
]


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from places(item)


@settings(max_examples=400)
@given(st.data(), st.sampled_from([None, True, 1, 1.5, "", "x", [], [None], [[]], {}, {"x": 1}, {1: 1}]))
def test_any_value_anywhere_is_refused_or_merges_to_a_valid_document(data, value):
    documents = copy.deepcopy(EVERYTHING)
    holder, key = data.draw(st.sampled_from(list(places(documents))))
    holder[key] = value
    try:
        for document in documents:
            validate(document, "test")
        merged = merge(documents)
    except SlipwayError:
        return
    validate(merged, "merged")
    assert merge([merged]) == merged


@pytest.mark.parametrize("digits", ["2750", "2770", "1755", "1775", "1777", "2755"])
def test_a_decimal_slip_of_four_digits_is_refused_and_the_real_mode_is_not(digits):
    validate({"spec": {"files": [file(permissions=int(digits, 8))]}}, "test")
    with pytest.raises(SlipwayError, match="is decimal"):
        validate({"spec": {"files": [file(permissions=int(digits))]}}, "test")


def test_references_that_lead_nowhere_come_with_the_other_problems():
    files = [file("a"), {"path": "/b", "content": {"secretRef": {"name": "s", "dataKey": "kee"}}}]
    with pytest.raises(SlipwayError) as error:
        validate_all(
            [{"spec": {"files": files, "units": [{"name": "a.service", "filePaths": ["/c"]}]}}, SECRET], "test"
        )
    fields = re.findall(r"spec\.[\w.\[\]]+", str(error.value))
    assert fields == ["spec.files[0].path", "spec.files[1].content.secretRef", "spec.units[0].filePaths"]


def test_secrets_alone_remove_nothing():
    with pytest.raises(SlipwayError, match="only Secrets"):
        validate_all([SECRET], "test")
