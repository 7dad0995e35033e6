import base64

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._kube import encryption
from ansible_collections.slipway.kube.plugins.module_utils._node.control_plane import etcd, stored_keys
from hypothesis import given
from hypothesis import strategies as st

PROVIDERS = st.lists(st.sampled_from(["identity", "a1", "a2", "b1"]), min_size=1, unique=True)


def keys(providers, resource="secrets"):
    """Of `a1`, a is the key's name and 1 its secret."""
    listed = [
        {each: {}} if each == "identity" else {"aescbc": {"keys": [{"name": each[0], "secret": each[1]}]}}
        for each in providers
    ]
    return encryption.keys_in({"resources": [{"resources": [resource], "providers": listed}]})


@given(PROVIDERS, PROVIDERS, st.data(), st.sampled_from(["secrets", "*.", "*.*"]))
def test_what_is_accepted_reads_every_stored_value(old, new, data, rule):
    stored = data.draw(st.sets(st.sampled_from(old)))
    usage = {"secrets.": {each if each == "identity" else f"aescbc:v1:{each[0]}": 1 for each in stored}}
    refused = any(encryption.unreadable(usage, [keys(old)], keys(new, rule)))
    if not {"a1", "a2"} <= {*old}:
        assert refused != (stored <= {*new})
    assert refused or stored <= {*new}


@pytest.mark.parametrize(
    ("path", "resource"),
    [
        ("secrets/default/a", "secrets."),
        ("minions/w1", "nodes."),
        ("services/specs/default/a", "services."),
        ("deployments/default/a", "deployments.apps"),
        ("example.org/pandas/default/a", "pandas.example.org"),
    ],
)
def test_a_path_in_etcd_names_its_resource(path, resource):
    assert stored_keys.resource_at(path)[0] == resource


def test_etcd_is_read_in_pages_and_only_where_it_matters(monkeypatch):
    values = {f"/registry/{kind}/default/{number}": b"k8s\0" for kind in ("pods", "secrets") for number in range(900)}
    values["/registry/secrets/z/last"] = b"k8s:enc:aescbc:v1:a:\xff:"
    starts = []

    def ask(_url, _path, body, timeout):
        start, end = (base64.b64decode(body[key]).decode() for key in ("key", "range_end"))
        starts.append(start)
        page = [key for key in sorted(values) if start <= key < end][: body["limit"]]
        return {
            "kvs": [{"key": base64.b64encode(key.encode()), "value": base64.b64encode(values[key])} for key in page]
        }

    monkeypatch.setattr(etcd, "ask", ask)
    monkeypatch.setattr(etcd, "serving", lambda: "")
    assert stored_keys.usage("secrets.".__eq__) == {"secrets.": {"identity": 900, "aescbc:v1:a": 1}}
    assert [start for start in starts if "pods" in start] == ["/registry/pods0"]
