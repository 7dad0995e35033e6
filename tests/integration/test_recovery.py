"""Membership, backups, certificates and a full etcd, on 3+1 hosts and three spares. Run by `make lab-test-long`."""

import base64
import json
import re
import shutil

import pytest
from lab_certificates import expire, served
from lab_checks import check_network, etcd_members, etcdctl, everywhere, leftovers, node_states, started
from lab_client import (
    assert_refused,
    attempt,
    beside_the_inventory,
    eventually,
    inventory,
    kill_after,
    kubectl,
    lab,
    objects,
    play,
    running_lab,
    sh,
)
from lab_configs import file, kubeadm_config, os_configs

pytestmark = pytest.mark.long
VERSION, PASSPHRASE = "1.34.3", "correct horse"
SERVERS, SPARES = ["cp1", "cp2", "cp3"], ["spare1", "spare2", "spare3"]
KEYS = "/etc/keys/encryption.json"
SEALED = {"backup_passphrase": PASSPHRASE}
CONFIRMED = {**SEALED, "confirm": "kubernetes"}


@pytest.fixture(scope="module", autouse=True)
def hosts():
    with running_lab(control_planes=3, workers=1, spares=3):
        yield


def on(servers=tuple(SERVERS), with_keys=True):
    """An inventory whose cluster encrypts its Secrets, and has a small etcd."""
    content = inventory()
    groups = {name: group["hosts"] for name, group in content["all"]["children"].items()}
    known = {**groups["kube_control_plane"], **groups["spares"]}
    content["all"]["children"]["kube_control_plane"]["hosts"] = {name: known[name] for name in servers}
    key = {"aescbc": {"keys": [{"name": "one", "secret": base64.b64encode(b"k" * 32).decode()}]}}
    keys = {
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "EncryptionConfiguration",
        "resources": [{"resources": ["secrets"], "providers": [key]}],
    }
    cluster = {
        "apiServer": {
            "extraArgs": [{"name": "encryption-provider-config", "value": KEYS}],
            "extraVolumes": [{"name": "keys", "hostPath": "/etc/keys", "mountPath": "/etc/keys"}],
        },
        "etcd": {"local": {"extraArgs": [{"name": "quota-backend-bytes", "value": str(32 * 2**20)}]}},
    }
    content["all"]["vars"].update(
        slipway_version=VERSION,
        slipway_backup_dir=str(beside_the_inventory("backups")),
        slipway_kubeadm_config=kubeadm_config(cluster),
        slipway_os_configs=os_configs(*[file(KEYS, json.dumps(keys), 0o600)] * with_keys),
    )
    beside_the_inventory("recovery.json").write_text(json.dumps(content))
    return "-i", str(beside_the_inventory("recovery.json"))


def assert_whole(servers):
    eventually(lambda: node_states() == dict.fromkeys([*servers, "w1"], f"Ready v{VERSION}"), timeout=60)
    assert etcd_members(servers[0]) == servers
    assert leftovers() == []
    assert everywhere("ls -d /var/lib/slipway/lock.json /var/lib/slipway-transfer", servers) == [""] * len(servers)


def balanced():
    return sh("w1", "awk '$1 == \"server\" {print $2}' /etc/slipway/haproxy.cfg").split()


def test_one_control_plane_node_grows_to_three():
    play("bootstrap", *on(["cp1"]))
    play("bootstrap", *on())
    assert_whole(SERVERS)
    assert len(balanced()) == 3


def contents():
    kinds = ("secrets", "configmaps", "serviceaccounts")
    return {
        (kind, name): (each["metadata"]["uid"], each.get("data"))
        for kind in kinds
        for name, each in objects(kind).items()
    }


def backups():
    return sorted(beside_the_inventory("backups").iterdir())


def test_backups_are_private_encrypted_and_pruned():
    items = [
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": f"s{n}"}, "stringData": {"n": str(n)}}
        for n in range(50)
    ]
    kubectl("apply", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    beside_the_inventory("contents").write_text(repr(contents()))
    assert "would do this" in play("backup", "--check", *on()).output
    kill_after("Take the backup", "backup", *on())
    play("backup", *on(), backup_keep=1)
    [first] = backups()
    run = play("backup", "-vvv", *on(), backup_keep=1, **SEALED)
    [second] = backups()
    assert (second != first, second.stat().st_mode & 0o777, second.read_bytes()[:14]) == (
        True,
        0o600,
        b"age-encryption",
    )
    assert not re.search("PRIVATE KEY|client-key-data", run.output)
    assert_whole(SERVERS)


def test_under_awx_a_backup_goes_to_a_host_whose_disk_may_be_full():
    assert_refused(attempt("backup", *on(), "-e", "awx_job_id=7"), "Set slipway_backup_host")
    sh("spare3", "mkdir /backups; mount -t tmpfs -o size=8m,uid=lab tmpfs /backups")
    there = {"backup_host": "spare3", "backup_dir": "/backups", "backup_keep": 1}
    play("backup", *on(), "-e", "awx_job_id=7", **there)
    before = sh("spare3", "sha256sum /backups/*.gz; stat -c %a /backups/*.gz")
    sh("spare3", "cat /dev/zero >/backups/filler", check=False)
    assert_refused(attempt("backup", *on(), **there), "/backups is full")
    assert (sh("spare3", "sha256sum /backups/*.gz; stat -c %a /backups/*.gz"), before[-3:]) == (before, "600")
    assert "Restore /backups/kubernetes-" in play("restore", "--check", *on(), confirm="kubernetes", **there).output
    sh("spare3", "umount /backups")


def test_a_bad_archive_is_refused_before_any_change(tmp_path):
    before = [started(host, "kubelet") for host in SERVERS]
    (tmp_path / "cut").write_bytes(backups()[-1].read_bytes()[:-100])
    assert_refused(attempt("restore", *on(), backup=str(tmp_path / "cut"), **CONFIRMED), "cut short")
    assert_refused(attempt("restore", *on(), confirm="kubernetes", backup_passphrase="x"), "is not the passphrase")
    assert_refused(attempt("restore", *on(), **SEALED), "-e slipway_confirm=kubernetes")
    other = {**CONFIRMED, "cluster": "other", "confirm": "other", "backup": str(backups()[-1])}
    assert_refused(attempt("restore", *on(), **other), "is a backup of cluster kubernetes, not of other")
    assert [started(host, "kubelet") for host in SERVERS] == before


def revision(host):
    return etcdctl(host, "endpoint", "status")[0]["Status"]["header"]["revision"]


def test_a_lost_quorum_is_restored_even_by_a_run_that_is_killed():
    kubectl("delete", "secret", "s1")
    kubectl("create", "configmap", "later")
    before = revision("cp1")
    for host in SERVERS[1:]:
        sh(host, "systemctl stop kubelet; pkill -9 -x etcd; rm -r /var/lib/etcd/member")
    kill_after("Start cp1 on the restored", "restore", *on(), **CONFIRMED)
    print(f"restored in {play('restore', *on(), **CONFIRMED).seconds:.0f} s")
    assert repr(contents()) == beside_the_inventory("contents").read_text()
    assert revision("cp1") > before + 10**8
    assert sh("cp1", "ls /var/lib/slipway/before-restore-*/member/snap/db | wc -l") == "2"
    assert_whole(SERVERS)
    check_network()


def test_certificates_are_renewed_one_host_at_a_time():
    assert re.search(r"cp2 .* 36\d days.*etcd: cp\d \d+ MiB .*No alarm", play("status", *on()).output, re.S)
    before = {(host, port): served(host, port) for host in SERVERS for port in (6443, 2379)}
    kill_after("Restart the control plane on cp2", "renew_certificates", *on())
    assert "cp1 was renewed within the last hour" in play("renew_certificates", *on()).output
    assert all(served(*place) > end for place, end in before.items())
    assert play("renew_certificates", *on()).changed == 0


def test_certificates_that_have_ended_are_renewed_with_the_api_down():
    for host in (*SERVERS, "w1"):
        expire(host, "cp1")
        sh(host, "systemctl stop kubelet; pkill -9 -x 'etcd|kube-(api|con|sch).*' || true; systemctl start kubelet")
    assert_refused(attempt("status", *on()), "expired", "Run slipway.kube.renew_certificates")
    assert "together" in play("renew_certificates", "--check", *on()).output
    play("renew_certificates", *on())
    assert_whole(SERVERS)
    check_network()


def test_a_full_etcd_is_defragmented_and_takes_writes_again():
    def write(number):
        big = {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "big"},
            "data": {"n": f"{number:09}" * 100_000},
        }
        return kubectl("apply", "--server-side", "-f", "-", stdin=json.dumps(big), check=False)

    assert not all(map(write, range(200)))
    assert "alarm NOSPACE" in attempt("status", *on()).output
    kill_after("Defragment", "defragment", *on())
    play("defragment", *on())
    assert write(0)
    assert not etcdctl("cp1", "alarm", "list").get("alarms")
    assert_whole(SERVERS)


def test_a_reinstalled_host_joins_under_its_old_name():
    lab("reinstall", "cp2")
    assert "cp2 was reinstalled" in play("bootstrap", *on()).output
    assert_whole(SERVERS)


def test_the_first_node_goes_although_it_leads_etcd():
    assert_refused(attempt("remove_node", *on(), nodes="cp7"), "cp7 is no host, Node or etcd member")
    assert_refused(attempt("remove_node", *on(), nodes=SERVERS), "no healthy control-plane node is left")
    own = etcdctl("cp1", "endpoint", "status")[0]["Status"]["header"]["member_id"]
    for host in SERVERS:
        if (
            (status := etcdctl(host, "endpoint", "status")[0]["Status"])["leader"]
            == status["header"]["member_id"]
            != own
        ):
            with pytest.raises(json.JSONDecodeError):
                etcdctl(host, "move-leader", f"{own:x}", "-w simple")
    term = etcdctl("cp2", "endpoint", "status")[0]["Status"]["raftTerm"]
    kill_after("Stop the API server on cp1", "remove_node", *on(), nodes="cp1")
    play("remove_node", *on(), nodes="cp1")
    assert etcdctl("cp2", "endpoint", "status")[0]["Status"]["raftTerm"] == term + 1
    assert_whole(SERVERS[1:])
    assert (balanced(), sh("w1", "ip route show proto 113 | wc -l")) == (["10.77.0.12", "10.77.0.13"], "2")
    assert sh("cp1", "ls -d /etc/kubernetes /var/lib/etcd /var/lib/slipway", check=False) == ""
    assert play("remove_node", *on(), nodes="cp1").changed == 0


def test_a_dead_node_goes_and_no_other_may_meanwhile():
    play("bootstrap", *on())
    lab("power", "off", "cp3")
    eventually(lambda: node_states()["cp3"].startswith("NotReady"))
    assert_refused(attempt("remove_node", *on(), nodes="cp2"), "1 of etcd's 2 members would work")
    play("remove_node", *on(SERVERS[:2]), nodes="cp3")
    assert_whole(SERVERS[:2])


def test_the_control_plane_is_restored_on_fresh_hosts(tmp_path):
    """The inventory no longer has the key for the Secrets, so it must come from the backup."""
    for host in SERVERS[:2]:
        lab("power", "off", host)
    archive = shutil.copy(backups()[-1], tmp_path)
    print(f"restored in {play('restore', *on(SPARES, with_keys=False), backup=archive, **CONFIRMED).seconds:.0f} s")
    assert repr(contents()) == beside_the_inventory("contents").read_text()
    assert_whole(SPARES)
    assert sh("spare1", "grep -rli _proxy /etc/kubernetes/manifests", check=False) == ""
    check_network()
