"""Files that two API servers name: audit policy and encryption keys. Run by `make lab-test-long`."""

import base64

import pytest
from lab_checks import everywhere
from lab_client import assert_refused, attempt, beside_the_inventory, kubectl, play, running_lab, sh
from lab_configs import file, kubeadm_config, os_configs

pytestmark = pytest.mark.long
VERSION, SERVERS = "1.34.0", ["cp1", "cp2"]
POLICY, KEYS = "/etc/mine/audit.yaml", "/etc/mine/keys.yaml"
MANIFEST = "/etc/kubernetes/manifests/kube-apiserver.yaml"
SECRETS = {name: base64.b64encode(name.encode().ljust(32, b"k")).decode() for name in ("old", "new", "other")}


def flags(encrypted=True):
    """The folder has another name in the container."""
    named = {"audit-policy-file": "/mine/audit.yaml", "audit-log-path": "-"}
    named |= {"encryption-provider-config": "/mine/keys.yaml"} if encrypted else {}
    volume = {"name": "mine", "hostPath": "/etc/mine", "mountPath": "/mine", "pathType": "Directory"}
    arguments = [{"name": name, "value": value} for name, value in named.items()]
    return kubeadm_config({"apiServer": {"extraArgs": arguments, "extraVolumes": [volume]}})


def keys(*names, **secrets):
    lines = "".join(
        f"            - name: {name}\n              secret: {(SECRETS | secrets)[name]}\n" for name in names
    )
    head = (
        "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\nresources:\n  - resources: [secrets]\n"
    )
    return file(KEYS, f"{head}    providers:\n      - aescbc:\n          keys:\n{lines}")


def policy(level):
    rules = f"[{{level: {level}, verbs: [create], resources: [{{resources: [secrets]}}]}}]"
    return file(POLICY, f"apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: {rules}\n")


def run(job, *files, options=(), encrypted=True, **given):
    result = attempt(job, "--diff", *options, os_configs=os_configs(*files), kubeadm_config=flags(encrypted), **given)
    assert not any(secret in result.output for secret in SECRETS.values())
    return result


def done(*files):
    result = run("configure", *files)
    assert result.status == 0, result
    return result


def processes():
    return everywhere("pgrep -x kube-apiserver", SERVERS)


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with running_lab(control_planes=2, workers=0):
        play("bootstrap", version=VERSION, os_configs=os_configs(policy("None"), keys("old")), kubeadm_config=flags())
        kubectl("create", "secret", "generic", "mine", "--from-literal=word=kept")
        play("backup", backup_dir=str(beside_the_inventory("backups")))
        yield


def test_what_would_lose_the_secrets_is_refused_before_any_change():
    before, audit = processes(), policy("None")
    named, stored = f"kube-apiserver still names {KEYS}", "are stored with the key aescbc:v1:old"
    assert_refused(run("bootstrap", audit, version=VERSION), named)
    assert_refused(run("upgrade", audit, version="1.34.3"), named)
    assert_refused(run("configure", audit, keys("new"), options=["--check"]), stored)
    assert_refused(run("configure", audit, keys("old", old=SECRETS["other"])), stored, "another secret")
    assert_refused(run("configure", audit, keys("old"), encrypted=False), stored)
    assert_refused(run("configure", audit, keys("new", "old")), "while another cannot read")
    assert processes() == before
    assert everywhere(f"grep -c {SECRETS['old']} {KEYS}", SERVERS) == ["1", "1"]


def test_a_changed_file_is_read_and_a_key_is_rotated():
    audit, before = policy("Metadata"), processes()
    assert "restart kube-apiserver" in done(audit, keys("old", "new")).output
    assert not {*processes()} & {*before}
    kubectl("create", "secret", "generic", "audited")
    assert any(everywhere("grep -l secrets.*audited /var/log/pods/*kube-apiserver*/*/*.log", SERVERS))
    done(audit, keys("new", "old"))
    assert_refused(run("configure", audit, keys("new")), "are stored with the key aescbc:v1:old")
    kubectl("replace", "-f", "-", stdin=kubectl("get", "secrets", "-A", "-o", "json"))
    done(audit, keys("new"))
    assert base64.b64decode(kubectl("get", "secret/mine", "-o", "jsonpath={.data.word}")) == b"kept"


def test_a_file_that_the_api_server_rejects_is_rolled_back():
    assert_refused(run("configure", policy("Nonsense"), keys("new")), "Nonsense", "was rolled back")
    assert everywhere(f"grep -c Metadata {POLICY}", SERVERS) == ["1", "1"]
    assert all(processes())


def test_configure_keeps_a_nodes_own_kubelet_setting():
    sh("cp2", "echo 'maxPods: 77' >>/var/lib/kubelet/config.yaml")
    result = done(policy("Metadata"), keys("new"))
    assert (result.changed, "cp2: the kubelet keeps its own maxPods" in result.output) == (0, True), result


def test_a_restore_brings_back_the_key_and_the_flag_that_its_secrets_need():
    """The key was rotated since the backup. On cp2 the flag and the audit policy have gone too."""
    sh("cp2", f"sed -i '/--encryption-provider-config/d; /--audit-policy-file/d' {MANIFEST}; rm {POLICY}")
    folder = str(beside_the_inventory("backups"))
    result = run("restore", policy("Metadata"), keys("new"), backup_dir=folder, confirm="kubernetes")
    assert result.status == 0, result
    ask = "kubectl --kubeconfig=/etc/kubernetes/admin.conf --server=https://127.0.0.1:6443 --tls-server-name=kubernetes"
    words = everywhere(f"{ask} get secret/mine -o jsonpath={{.data.word}} | base64 -d", SERVERS)
    assert words == ["kept", "kept"]
