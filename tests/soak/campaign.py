"""campaign.py [--seed N] [JOB...]: an operator's mistakes, then every kind of fault in every job, on 3+3 lab hosts.
Prints a table, and exits 1 on a breach or a fault that never struck. The seed fixes the faults' order, moments and
lengths, but not what the cluster is doing by then.
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import json
import random
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tools"))

from injector import EXPOSURES, Injector
from lab_adoption import only_an_inventory, variables_file
from lab_certificates import served
from lab_checks import boots, etcdctl, everywhere, node_states
from lab_client import ROOT, deploy_web, eventually, kubectl, lab, objects, play, quick_to_notice, running_lab, sh
from lab_configs import file, os_configs
from lab_pools import machines, pool
from mistakes import MISTAKES, Variables
from rules import CONTROL_PLANE
from supervision import HOSTS, SERVERS, WORKERS, Breach, Supervisor

POOL_SIZE = 2
_FLOORS = {"": len(WORKERS) - 1, CONTROL_PLANE: len(SERVERS) - 1, "web": POOL_SIZE}
_MISTAKES = "mistakes"
_PARTS = [_MISTAKES, *EXPOSURES]
# An upgrade that outlasts its fault uses up a version.
VERSIONS = ("1.31.4", "1.32.3", "1.33.4", "1.34.0", "1.34.3")
_CLUSTER = "kubernetes"
_REMAINS = """
pgrep -lx 'kube.*|etcd|pause' || true
ls -d /etc/kubernetes/pki /var/lib/etcd/member /var/lib/slipway || true
"""


class Campaign:
    def __init__(self, seed: int, jobs: list[str], folder: Path) -> None:
        self._chance, self._backups = random.Random(seed), folder / "backups"
        self.supervisor = Supervisor(folder)
        self.injector = Injector(self._chance, jobs, self.supervisor, folder / "output")
        self._due, self._rounds, self._verify = self.injector.due, self.injector.rounds, self.supervisor.verify
        self._mistakes = MISTAKES * (_MISTAKES in jobs)
        self._versions = VERSIONS if self._due["upgrade"] else VERSIONS[2:]
        self._common: dict[str, object] = {"kubeadm_config": quick_to_notice(), "drain_timeout": 120}
        self._common["node_timeout"] = 180

    def run(self) -> None:
        with self.supervisor.watching():
            self._build()
            self._look()
            self._remove_and_add()
            self._remediate()
            self._drain()
            self._configure()
            self._reboot()
            self._defragment()
            self._renew()
            self._upgrade()
            self._rotate()
        self._back_up_and_restore()
        with self.supervisor.watching():
            self._replace()
        self._reset_and_adopt()

    def _take(self, job: str, most: int = 5, ill: str = "", **variables: object) -> None:
        # Whoever names a node has chosen to do without it.
        self.supervisor.tell(floors={} if job in ("remove_node", "drain") else _FLOORS)
        self.injector.take(job, [], {**self._common, **variables}, most, ill)

    def _build(self) -> None:
        self._take("bootstrap", 2, version=self._versions[0])
        deploy_web()
        self._verify()
        for mistake in self._mistakes:
            self._err(mistake)

    def _err(self, mistake: Callable[[Variables], Iterator[str]]) -> None:
        name = mistake.__name__.replace("_", " ")
        if faults := list(mistake(self._common)):
            raise Breach(f"{name}: {' '.join(faults)}")
        self._verify()
        print(f"| | {name} | | | no harm |", flush=True)

    def _look(self) -> None:
        for job in ("status", "plan"):
            for _round in self._rounds(job):
                self._take(job, version=self._versions[job == "plan"])
                self._verify(HOSTS, self._versions[0])

    def _remove_and_add(self) -> None:
        for _round in self._rounds("remove_node", "bootstrap"):
            leaving = self._chance.choice(HOSTS)
            self._take("remove_node", 2, nodes=leaving)
            self._verify([host for host in HOSTS if host != leaving])
            self._take("bootstrap", 1)
            self._verify()

    def _remediate(self) -> None:
        for _round in self._rounds("remediate"):
            ill, repair_step = self._chance.choice(WORKERS), self._chance.choice(["restart", "reboot", "rejoin"])
            self.supervisor.tell(ill=ill)
            _stop_kubelet(ill)
            given = {"unhealthy_after": 0, "repair_cooldown": 0, "repair_timeout": 120}
            self._take("remediate", 1, ill, repair_ladder=["evidence", repair_step], **given)
            self._verify()
            kubectl("annotate", "nodes", "--all", "slipway.kube/repair-")
            kubectl("rollout", "status", "deployment/web", "--timeout=3m")
            self.supervisor.tell(ill="")

    def _drain(self) -> None:
        for _round in self._rounds("drain", "uncordon"):
            node = self._chance.choice(_serving_nodes())
            self._take("drain", 1, nodes=node)
            _require("SchedulingDisabled" in node_states()[node] and node not in _serving_nodes(), f"{node} is drained")
            self._take("uncordon", 1, nodes=node)
            self._verify()

    def _configure(self) -> None:
        for number in self._rounds("configure"):
            self._common["os_configs"] = os_configs(file("/etc/motd", str(number)))
            self._take("configure", disruption_rules=[{"path": "/etc/motd", "action": "drain"}])
            _require(everywhere("cat /etc/motd", HOSTS) == [str(number)] * len(HOSTS), "every host has the file")
            self._verify()

    def _reboot(self) -> None:
        for job in ("reboot", "patch"):
            for _round in self._rounds(job):
                before = boots(HOSTS)
                everywhere("touch /run/reboot-required", HOSTS * (job == "patch"))
                self._take(job, reboot_timeout=120)
                _require(not before.items() & boots(HOSTS).items(), "every host has rebooted")
                self._verify()

    def _defragment(self) -> None:
        for _round in self._rounds("defragment"):
            _waste_etcd_space()
            self._take("defragment", 1)
            _require(all(_waste(host) < 2**22 for host in SERVERS), "every member is defragmented")
            self._verify()

    def _renew(self) -> None:
        for _round in self._rounds("renew_certificates"):
            before = {(host, port): served(host, port) for host in SERVERS for port in (6443, 2379)}
            # Or they would count as just renewed.
            everywhere("rm -f /var/lib/slipway/renewed.json", SERVERS)
            self._take("renew_certificates", 2)
            _require(all(served(*place) > end for place, end in before.items()), "new certificates are served")
            self._verify()

    def _upgrade(self) -> None:
        for old, version in itertools.pairwise(self._versions):
            # The oldest cannot be emulated.
            for _round in self._rounds("trial", "rollback") if old != VERSIONS[0] else ():
                self._take("trial", version=version, trial=True)
                self._take("rollback")
                self._verify(HOSTS, old)
                _require(
                    not any("emulated" in sh(host, "cat /etc/kubernetes/manifests/*") for host in SERVERS),
                    "no trial is left",
                )
            if self._due["upgrade"] or self._due["trial"] or self._due["rollback"]:
                self._take("upgrade", version=version)
                self._verify(HOSTS, version)

    def _rotate(self) -> None:
        for _round in self._rounds("rotate"):
            before = _shared_keys()
            self._take("rotate", rotate="service_account_key,ca")
            _require(not before & (after := _shared_keys()) and len(after) == len(before), "all hosts have new keys")
            self._verify()

    def _back_up_and_restore(self) -> None:
        """The watcher is off during a restore, which stops every member and loses the later writes on purpose."""
        for number in self._rounds("backup", "restore"):
            with self.supervisor.watching():
                kept = len(self.supervisor.lines("written"))
                self._take("backup", backup_dir=str(self._backups), backup_keep=2)
                _require(all(map(_is_whole, self._backups.glob("*.gz"))), "every backup is whole")
                self._verify()
            # The last backup is restored, even without faults, to show that it has the writes.
            if self._due["restore"] or not self._due["backup"]:
                kubectl("create", "configmap", later := f"later-{number}")
                self._take("restore", 3, backup_dir=str(self._backups), confirm=_CLUSTER)
                _require(later not in objects("configmaps"), "the cluster is as it was at the backup")
                self.supervisor.excuse_writes(kept)
                with self.supervisor.watching():
                    self._verify()

    def _replace(self) -> None:
        for number in self._rounds("replace"):
            if not number:
                play("bootstrap", **self._common, **_pool(0))
            before = machines("web")
            self._common.update(_pool(number + 1))
            self._take("replace", 3)
            if len(after := machines("web")) != POOL_SIZE or set(before) & set(after):
                raise Breach(f"the pool had {before}, and has {after}")
            self._verify([*HOSTS, *after])

    def _reset_and_adopt(self) -> None:
        """The first reset is of the collection's own cluster. Each later one is of a cluster that was adopted."""
        for number in self._rounds("reset", "adopt"):
            options, variables = (only_an_inventory(), {}) if number else ([], self._common)
            self.injector.take("reset", options, {**variables, "confirm": _CLUSTER}, most=3)
            remains = [sh(host, _REMAINS) for host in HOSTS]
            _require(not any(remains), f"every host is reset: {remains}")
            _require(not machines("web"), "the pool's machines are gone")
            self.supervisor.excuse_writes()
            if self._due["reset"] or self._due["adopt"]:
                self._adopt()

    def _adopt(self) -> None:
        for host in HOSTS:
            lab("reinstall", host)
        lab("run", "--", str(ROOT / "tests/benchmarks/baseline.sh"), "bootstrap", VERSIONS[2])
        # The script's own, which would count as left over.
        kubectl("delete", "secrets", "--namespace=kube-system", "--all")
        deploy_web()
        variables_file().unlink(missing_ok=True)
        with self.supervisor.watching():
            self.injector.take("adopt", only_an_inventory(adopted=False), {}, most=3)
            run = play("configure", *only_an_inventory())
            _require(run.changed == 0, f"the variables describe the cluster: {run!r}")
            self._verify()


def _require(holds: bool, claim: str) -> None:
    if not holds:
        raise Breach(f"it is not true that {claim}")


def _stop_kubelet(node: str) -> None:
    sh(node, "systemctl stop kubelet")
    eventually(lambda: node_states()[node].startswith("NotReady"))


def _shared_keys() -> set[str]:
    return {
        line
        for host in SERVERS
        for line in sh(host, "sha256sum /etc/kubernetes/pki/ca.key /etc/kubernetes/pki/sa.key").splitlines()
    }


def _serving_nodes() -> list[str]:
    return sorted({pod["spec"].get("nodeName", "") for pod in objects("pods", "-l", "app=web").values()} - {""})


def _waste_etcd_space() -> None:
    for number in range(12):
        big = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "big"}}
        kubectl("apply", "--server-side", "-f", "-", stdin=json.dumps({**big, "data": {"n": f"{number:09}" * 100_000}}))
    kubectl("delete", "configmap", "big")
    revision = etcdctl(SERVERS[0], "endpoint", "status")[0]["Status"]["header"]["revision"]
    # It answers in plain words.
    with contextlib.suppress(json.JSONDecodeError):
        etcdctl(SERVERS[0], "compaction", "--physical", str(revision))
    eventually(lambda: all(_waste(host) > 2**23 for host in SERVERS))


def _waste(host: str) -> int:
    status = etcdctl(host, "endpoint", "status")[0]["Status"]
    return int(status["dbSize"] - status["dbSizeInUse"])


def _is_whole(backup: Path) -> bool:
    with contextlib.suppress(tarfile.TarError, EOFError), tarfile.open(backup) as archive:
        return {"manifest.json", "etcd.db"} <= {*archive.getnames()}
    return False


def _pool(generation: int) -> dict[str, object]:
    return {"machine_pools": [pool("web", POOL_SIZE, options={"generation": generation}, join_timeout=120)]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"only these: {', '.join(_PARTS)}")
    options, folder = parser.parse_args(), Path(tempfile.mkdtemp(prefix="slipway-soak-"))
    if unknown := set(options.jobs) - set(_PARTS):
        parser.error(f"no such job: {', '.join(unknown)}")
    print(f"Seed {options.seed}. The runs' output and the watcher's notes are in {folder}.\n")
    print("| Job | Fault | Host | After the task | That run |\n| --- | --- | --- | --- | --- |", flush=True)
    with running_lab(len(SERVERS), len(WORKERS), spares=1):
        campaign = Campaign(options.seed, options.jobs or _PARTS, folder)
        last = []
        try:
            campaign.run()
        except Breach as breach:
            last = [str(breach)]
            (folder / "events").write_text(kubectl("get", "nodes,pods,events", "-A", "-o=wide", check=False))
    notes, injector = campaign.supervisor.lines, campaign.injector
    if breaches := [*notes("breaches"), *injector.crashes, *last]:
        print("", *(f"Breach: {breach}" for breach in breaches), sep="\n")
        return 1
    looks, writes = len(notes("looks")), len(notes("written"))
    print(f"\n{injector.struck} faults, and no breach in {looks} looks. No fault lost any of the {writes} writes.")
    if unstruck := [f"{kind} in {job}" for job, kinds in injector.due.items() for kind in kinds]:
        print(f"But there was no work left for {', '.join(unstruck)}. Try another seed.")
    return int(bool(unstruck))


if __name__ == "__main__":
    sys.exit(main())
