import json

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._kube import encryption
from ansible_collections.slipway.kube.plugins.module_utils._model.steps.rotation import MakeKeys
from ansible_collections.slipway.kube.plugins.module_utils._node import certificates
from ansible_collections.slipway.kube.plugins.module_utils._system.tls import (
    Credentials,
    embedded_credentials,
    encoded,
    fingerprint,
    generations,
)
from ansible_collections.slipway.kube.plugins.plugin_utils._execute import new_keys, rotation_steps
from hypothesis import given
from hypothesis import strategies as st

OURS, THEIRS = "a" * 16, "b" * 16


def ca(identity, generation, algorithm="ECDSA-P256"):
    return new_keys.make(MakeKeys("", ["ca"], identity, generation, algorithm, "24h"))["ca.crt"]


@pytest.mark.parametrize("algorithm", ["RSA-2048", "ECDSA-P384"])
def test_a_new_ca_names_its_cluster(algorithm):
    pem = ca(OURS, 7, algorithm)
    assert (fingerprint(pem), generations(pem + ca(OURS, 12))) == (OURS, [7, 12])
    assert certificates.is_self_signed(certificates.parse(pem))


def kubeconfig(authority, user):
    pair = dict.fromkeys(("client-certificate-data", "client-key-data"), encoded("old"))
    clusters = [{"name": "shop", "cluster": {"certificate-authority-data": encoded(authority)}}]
    return json.dumps({"clusters": clusters, "users": [{"name": user, "user": pair}]})


@pytest.mark.parametrize(
    ("identity", "user", "trusts", "holds"),
    [(OURS, "admin@shop", [2], "new"), (OURS, "oidc-admin@shop", [2], "old"), (THEIRS, "admin@shop", [1], "old")],
)
def test_a_kubeconfig_follows_only_its_own_cluster_and_gains_no_rights(tmp_path, identity, user, trusts, holds):
    (path := tmp_path / "config").write_text(kubeconfig(ca(identity, 1), user))
    assert rotation_steps.follow(str(path), Credentials(ca(OURS, 2), "new", "new"), "shop") == []
    found = embedded_credentials(path.read_text(), "it")
    assert (generations(found.authority), found.key) == (trusts, holds)


PROVIDERS = st.sampled_from(
    [{"identity": {}}, *({"aescbc": {"keys": [{"name": name, "secret": name}]}} for name in "ab")]
)


@given(st.lists(PROVIDERS, min_size=1, max_size=3), st.booleans())
def test_servers_one_stage_apart_read_each_other(providers, everywhere):
    files = [{"resources": [{"resources": ["secrets"], "providers": providers}]}]
    for place in ("last", "last", "first", "first", "alone"):
        files.append(encryption.with_key(files[-1], {"name": "new", "secret": "new"}, place, everywhere))
    keys = list(map(encryption.keys_in, files))
    assert not any(encryption.misread(a, b) or encryption.misread(b, a) for a, b in zip(keys, keys[1:]))
    kind = "aescbc" if "aescbc" in providers[0] else "secretbox"
    exempt = "identity" in providers[0] and not everywhere
    assert files[-1] == files[0] if exempt else [key.name for key in keys[-1]["secrets."]] == [f"{kind}:v1:new"]
