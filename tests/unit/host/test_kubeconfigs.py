import base64
import json

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._node import kubeconfigs
from ansible_collections.slipway.kube.plugins.module_utils._system.tls import FIELDS, embedded_credentials

DATA = {f"{field}-data": base64.b64encode(field.encode()).decode() for field in FIELDS}


def as_yaml(fields):
    return "".join(f"    {name}: {value}\n" for name, value in fields.items())


@pytest.mark.parametrize("write", [as_yaml, json.dumps])
def test_both_readers_find_embedded_credentials(tmp_path, write):
    (path := tmp_path / "admin.conf").write_text(write(DATA))
    assert kubeconfigs.credentials(str(path)) == embedded_credentials(write(DATA), "admin.conf") == FIELDS


def test_a_kubelets_credentials_may_be_in_a_file_or_missing(tmp_path):
    (pem := tmp_path / "current.pem").write_text("rotated")
    (path := tmp_path / "kubelet.conf").write_text(as_yaml({"client-certificate": pem, "client-key": "/absent"}))
    assert kubeconfigs.credentials(str(path)) == ("", "rotated", "")


@pytest.mark.parametrize("value", ["", "abcde", "////"])
def test_a_missing_or_damaged_field_is_named(value):
    with pytest.raises(SlipwayError, match=r"admin\.conf has no usable client-key-data"):
        embedded_credentials(as_yaml({**DATA, "client-key-data": value}), "admin.conf")
