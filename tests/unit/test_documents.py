from __future__ import annotations

import json

import pytest
import yaml
from ansible_collections.slipway.kube.plugins.module_utils._base.documents import parse_documents
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._system.document_files import read_documents
from hypothesis import given
from hypothesis import strategies as st

DOCUMENTS = st.lists(st.fixed_dictionaries({"kind": st.just("Node"), "name": st.text()}), min_size=1, max_size=3)


@given(DOCUMENTS)
def test_every_packaging_gives_the_same_documents(documents):
    as_list = {"kind": "List", "items": documents}
    for text in (yaml.safe_dump_all(documents), yaml.safe_dump(as_list), json.dumps(documents), json.dumps(as_list)):
        assert parse_documents(text, "file") == documents


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_saved_on_windows(tmp_path, encoding):
    path = tmp_path / "a.yaml"
    path.write_bytes("---\r\nname: café\r\n---\r\n".encode(encoding))
    assert read_documents(str(path)) == [{"name": "café"}]


def test_times_stay_text():
    assert parse_documents("at: 2026-01-31T12:00:00Z", "file") == [{"at": "2026-01-31T12:00:00Z"}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing", "holds no document"),
        ("words", "must be a mapping"),
        ("a: 1\n b: 2", "line 2"),
        ("a: &a [*a]", "aliases"),
        ("[" * 5000, "nested deeper"),
        ("a0: &a0 {k: v}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40)), "aliases"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]", "64 MiB once aliases"),
    ],
    ids=["empty", "scalar", "syntax", "endless", "deep", "merges", "long"],
)
def test_bad_text(text, message):
    with pytest.raises(SlipwayError, match=f"^file.*{message}"):
        parse_documents(text, "file")


def test_a_syntax_error_does_not_quote_the_line():
    with pytest.raises(SlipwayError) as caught:
        parse_documents("token: hunter2: x", "file")
    assert "hunter2" not in str(caught.value)


def test_bad_files(tmp_path):
    path = tmp_path / "a.yaml"
    with pytest.raises(SlipwayError, match="cannot be read"):
        read_documents(str(path))
    path.write_bytes(b"name: caf\xe9")
    with pytest.raises(SlipwayError, match="not UTF-8"):
        read_documents(str(path))
    with pytest.raises(SlipwayError, match="larger than"):
        read_documents(str(path), max_bytes=4)


@pytest.mark.parametrize("value", ["!Hunter2", "*Hunter2", "!Hunter2!x"])
def test_a_yaml_error_does_not_quote_a_value(value):
    with pytest.raises(SlipwayError, match="in quotes") as error:
        parse_documents(f"stringData:\n  k: {value}\n", "file")
    assert "Hunter2" not in str(error.value)


def test_a_repeated_key_may_not_drop_a_section():
    assert parse_documents("a: 1\na: 2\n", "file") == [{"a": 2}]
    with pytest.raises(SlipwayError, match="line 2: files is given twice"):
        parse_documents("files: [1]\nfiles: [2]\n", "file")
