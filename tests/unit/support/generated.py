"""Seeded situations for any job: the simulator's clusters, worn, half way through a job, and oddly set up."""

import copy
import itertools
import random

import simulation_clusters as clusters
import simulation_view as view
from simulation_mistakes import MISTAKES
from simulation_run import Run
from situations import cordon, edit

SIMULATED = ("bootstrap", "upgrade", "patch", "replace", "remove_node", "remediate")
OTHERS = ("plan", "configure", "status", "reset", "backup", "restore", "renew_certificates", "defragment")
DAY = 86400
ODD_SETTINGS = (
    {"before_node": "out.yml", "after_node": "in.yml"},
    {"after_batch": "batch.yml"},
    {"gates": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "ceph", "expression": "data.ok"}]},
    {"maintenance_windows": [{"schedule": "0 22 * * *", "duration": "2h", "time_zone": "UTC"}]},
    {"agent": True},
    {"containerd_version": "2.4.0"},
    {"control_plane_only": True},
    {"disruption_rules": [{"unit": "kubelet.service", "action": "reboot"}]},
)


def situation_for(job, seed):
    dice = random.Random(f"{job} {seed}")
    world = _world(dice, "upgrade" if job == "plan" else job)
    for odd in (each for each in ODD_SETTINGS if dice.random() < 0.12):
        world.settings.update(odd)
    world.settings.update(confirm="kubernetes", backup_dir="/backups")
    situation = view.situation(world, drift_checked=dice.random() < 0.85)
    situation.follows = dice.random() < 0.15
    for host in (each for each in situation.hosts if each.facts):
        _age(host, situation, dice)
    if job == "restore":
        situation.backup = _backup(situation, world)
    if situation.live and dice.random() < 0.1:
        cordon(situation, dice.choice(sorted(situation.live.nodes)), dice.choice(["configure", "bootstrap"]))
    if situation.live and dice.random() < 0.15:
        situation.live.owed_hooks = {"after_node": ["w1"], "after_batch": ["w1", "w2"]}
    if job in ("reset", "configure") and dice.random() < 0.4:
        situation.limited, situation.whole = True, False
        for host in situation.hosts:
            host.selected = host.name in ("w1", "w2")
    return situation


def _world(dice, job):
    world = clusters.healthy(dice)
    while world.job != (job if job in SIMULATED else "patch"):
        world = clusters.healthy(dice)
    if world.stored:
        if world.pools:
            list(Run(world, "bootstrap", []).moments())
        clusters.wear(world)
        if job in SIMULATED:
            clusters.ask(world)
        if dice.random() < 0.2:
            dice.choice(MISTAKES)(world, dice)
    if job in SIMULATED and dice.random() < 0.4:
        list(itertools.islice(Run(world, world.job, []).moments(), dice.randint(1, 40)))
    return world


def _age(host, situation, dice):
    now, host.facts = situation.now.timestamp(), copy.deepcopy(host.facts)
    names = ["kubelet", *["apiserver", "admin.conf"] * host.control_plane]
    host.facts.certificates["expiries"] = {name: now + DAY * dice.choice([-1, 10, 300, 300, 300]) for name in names}
    if host.facts.components and not host.facts.components["etcd"]["error"]:
        size = dice.choice([9, 90]) * 2**20
        alarms = ["NOSPACE"] * (dice.random() < 0.1)
        state = {"id": host.name, "error": "", "size": size, "in_use": 9 * 2**20, "alarms": alarms}
        edit(host.facts, etcd_states=[{**state, "leader": host.name == "cp1"}])


def _backup(situation, world):
    return {
        "name": "the archive",
        "cluster": "kubernetes",
        "authority": "ours",
        "created": int(situation.now.timestamp()) - DAY,
        "version": world.stored,
        "revision": 7,
        "ours": True,
        "external_etcd": False,
        "nodes": {each.name: {"control_plane": each.server} for each in world.nodes[:-1]},
        "configuration": {**situation.live.configuration, "kind": "ClusterConfiguration"},
        "kubelet_configuration": {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"},
    }
