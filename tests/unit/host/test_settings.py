import datetime
import ipaddress
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._node import certificates
from ansible_collections.slipway.kube.plugins.module_utils._node.kubeadm import settings_files
from ansible_collections.slipway.kube.plugins.module_utils._node.kubeadm.settings_change import outdated_checkpoints
from ansible_collections.slipway.kube.plugins.module_utils._node.kubeadm.settings_files import with_patches_of
from ansible_collections.slipway.kube.plugins.module_utils._node.osc.disk import Disk
from ansible_collections.slipway.kube.plugins.module_utils._node.osc.named_files import View
from ansible_collections.slipway.kube.plugins.module_utils._osc.entry import Entry
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519


@pytest.fixture
def certificate(tmp_path, monkeypatch):
    def name(common):
        return x509.Name.from_rfc4514_string(f"CN={common},O=system:nodes")

    key, now = ed25519.Ed25519PrivateKey.generate(), datetime.datetime(2026, 1, 1)
    names = [x509.DNSName("api.example.com"), x509.DNSName("a" * 60 + "." + "b" * 60 + ".example.com")]
    names += [x509.IPAddress(ipaddress.ip_address(address)) for address in ("10.0.0.1", "fd00::1")]
    builder = x509.CertificateBuilder(name("issuer"), name("system:node:w1"), key.public_key(), 1, now, now)
    builder = builder.add_extension(x509.BasicConstraints(False, None), critical=True)
    built = builder.add_extension(x509.SubjectAlternativeName(names), critical=False).sign(key, None)
    (tmp_path / "apiserver.crt").write_bytes(built.public_bytes(serialization.Encoding.PEM))
    monkeypatch.setattr(settings_files.manifests, "certificate_folder", lambda: str(tmp_path))
    return certificates.read(str(tmp_path / "apiserver.crt"))


def test_the_subject_is_not_the_issuer(certificate):
    assert certificates.common_name(certificate) == "system:node:w1"
    assert (certificates.common_name(b""), certificates.names(b"")) == ("", set())


@pytest.mark.parametrize(
    ("wanted", "dropped", "outdated"),
    [
        (["API.example.com", "10.0.0.1", "fd00:0::1"], ["gone.example.com"], False),
        (["10.0.0.10"], [], True),
        ([], ["api.example.com"], True),
    ],
)
def test_a_certificate_is_outdated_by_its_names(certificate, wanted, dropped, outdated):
    assert bool(settings_files.outdated_certificates({"apiserver": {"wanted": wanted, "dropped": dropped}})) == outdated


def test_a_new_manifest_keeps_etcds_members_and_the_version():
    def manifest(members, count, image):
        return f"    - etcd\n{members}    - --snapshot-count={count}\n    image: {image}\n"

    joined = "    - --initial-cluster=a=1,b=2\n    - --initial-cluster-state=existing\n"
    new = manifest("    - --initial-cluster=b=2\n", 9, "mirror:5000/etcd:3.5.1")
    kept = settings_files.keep_identity(new, manifest(joined, 1, "origin/etcd:3.6.0"))
    assert kept == manifest(joined, 9, "mirror:5000/etcd:3.6.0")


def test_only_a_changed_policy_costs_its_checkpoint():
    old = b"kubeReserved:\n  cpu: 1\nmaxPods: 1\n"
    assert outdated_checkpoints(old, old.replace(b"Pods: 1", b"Pods: 2")) == []
    for new in (old.replace(b"cpu: 1", b"cpu: 2"), b"cpuManagerPolicy: static\n" + old):
        assert outdated_checkpoints(old, new) == ["/var/lib/kubelet/cpu_manager_state"]


def test_a_patch_that_the_same_run_brings_is_rehearsed(tmp_path, monkeypatch):
    scratch = tempfile.TemporaryDirectory
    monkeypatch.setattr(tempfile, "TemporaryDirectory", lambda dir: scratch(dir=tmp_path))
    (tmp_path / "patches").mkdir()
    for name in ("stays", "goes"):
        (tmp_path / "patches" / name).write_text(name)
    view = View(Disk(str(tmp_path)), {"/patches/goes": None, "/patches/comes": Entry(b"comes")})
    with with_patches_of(view, [{"patches": {"directory": "/patches/"}}]) as [init]:
        assert sorted(path.read_text() for path in Path(init["patches"]["directory"]).iterdir()) == ["comes", "stays"]


def test_a_ca_with_the_serial_number_0_has_its_expiry(tmp_path):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", str(tmp_path / "key")]
    argv = ["openssl", "req", "-x509", *key, "-subj", "/CN=kubernetes", "-set_serial", "0", "-days", "20000"]
    pem = subprocess.run(argv, capture_output=True, text=True, check=True).stdout
    assert certificates.expiry(certificates.parse(pem)) == pytest.approx(time.time() + 20000 * 86400, abs=3600)
