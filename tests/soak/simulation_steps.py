"""Carries a plan's steps out on the model. Each `yield` is a moment at which the run may be killed."""

# mypy: disable-error-code=import-untyped
from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any

import simulation_view as view
from ansible_collections.slipway.kube.plugins.module_utils._model.steps.base import HostStep, Step
from ansible_collections.slipway.kube.plugins.module_utils._rollout.batches import headroom
from simulation_clusters import break_one
from simulation_rules import Watcher
from simulation_world import Machine, Pod, World

Json = dict[str, Any]
Moments = Iterator[None]
_RECORD = "slipway.kube/machine"
# These change nothing that the model has.
NO_EFFECT = (
    "end_batch",
    *("check_lock", "snapshot", "read_credentials", "label", "await_dns", "remember_settings", "warn", "await_ssh"),
    "owe_corefile",
    *("await_gates", "await_proxies", "kubeadm_upload_config", "owe_hook", "node_hook", "batch_hook"),
    *("publish_to_agents", "withdraw_from_agents", "export_kubeconfig", "skip_remediation", "move_proxy", "balance"),
    *(
        "admit",
        "request_proxy_cpu",
        "note_baseline",
        "converge_addons",
        "change_system_addon",
        "approve_serving",
        "make_keys",
        "read_bundle",
        "publish_bundle",
    ),
)
# The model has no agents' documents, expiry, backups, adoption, maintenance, Karpenter or Cluster API.
BEYOND_THE_MODEL = (
    *("configure_by_agents", "release_to_agents", "revoke_agent_token", "remove_agent_token"),
    *("sign_certificates", "load_certificates", "confirm_certificates", "enrol_kubelet"),
    *("take_backup", "store_backup", "clear_leftovers", "unpack_backup", "stop_control_plane", "start_restored"),
    *("confirm_restored", "confirm_nodes", "replace_restored_pods", "compact", "defragment", "clear_alarms"),
    *("delete_claims", "check_successors", "roll_deployment", "repair_machine"),
    *("write_variables", "adopt", "share_files", "fetch_etcd", "move_etcd", "leave_endpoint", "move_endpoint"),
    *("keep_out", "let_back", "remember_boots", "os_reboot_once"),
    # No planner makes these: they are parts of other steps, or of taking the lock.
    *("await_silence", "issue_machine_tokens", "take_lock"),
)


class Failed(Exception):
    """A step's own check has stopped the run."""


def expect(holds: object, words: str) -> None:
    if not holds:
        raise Failed(words)


class Steps:
    """One method for each kind of step, by its name. A step checks no more than the real one does."""

    def __init__(self, world: World, watcher: Watcher, shared: Json) -> None:
        self.world, self.watcher, self.shared = world, watcher, shared
        self._known = headroom.out_of_service(map(view.node, world.nodes))

    def take(self, step: Step) -> Moments:
        if step.runner == "cluster":
            expect(self.world.has_api, "the API is down")
        given = dict(vars(step))
        if isinstance(step, HostStep):
            given["host"] = self.world.at(step.host)
            expect(given["host"].reachable, f"{step.host} is unreachable")
        if step.kind not in NO_EFFECT:
            yield from getattr(self, step.kind)(**given) or ()

    def _each(self, names: Iterable[str]) -> list[Machine]:
        return [self.world.machines[name] for name in names]

    def checkpoint(self, **_step: Any) -> None:
        if self.world.unlucky and self.world.dice.random() < 0.04:
            break_one(self.world, server=self.world.dice.random() < 0.5)
            self.watcher.remember()

    def await_control_plane(self, host: Machine, version: str | None, **_step: Any) -> None:
        host.come_up()
        expect(self.world.has_quorum and self.world.runs_api(host.name), f"{host.name} does not serve")
        expect(version in (None, host.apiserver), f"{host.name} does not run {version}")

    def await_nodes(self, names: list[str], **_step: Any) -> None:
        for machine in self._each(names):
            machine.come_up()
            expect(machine.ready, f"{machine.name} is not Ready")

    def await_workloads(self, **_step: Any) -> None:
        self.world.start_pods()

    def await_addons(self, version: str | None, **_step: Any) -> None:
        expect(not version or self.world.stored == self.world.proxy == version, f"the add-ons lack {version}")

    def remember_route(self, route: list[str], **_step: Any) -> None:
        self.world.route = route

    def apply_network(self, digest: str | None, **_step: Any) -> None:
        self.world.network = digest or self.world.network

    def issue_token(self, **_step: Any) -> None:
        self.world.token = True

    kubeadm_upload_certs = issue_token

    def revoke_tokens(self, **_step: Any) -> None:
        self.world.token = False

    def drain(self, names: list[str], consent: Json, max_unavailable: object = None, **_step: Any) -> Moments:
        world = self.world
        short = max_unavailable and any(
            headroom.shortages(map(view.node, world.nodes), names, self._known, max_unavailable)
        )
        expect(not short, "the pool can spare no more")
        self.watcher.drain(names, consent["bypass_budgets"])
        cordoned = [each for each in self._each(names) if each.kubelet and not each.cordon]
        for machine in cordoned:
            machine.cordon = self.watcher.cordon
            yield
        for budget, pod in ((each, pod) for each in world.budgets for pod in each.pods if pod.node in names):
            if world.allowed(budget) < 1:
                world.start_pods()
            if world.is_ready(pod) and world.allowed(budget) < 1 and not consent["bypass_budgets"]:
                for machine in cordoned:
                    machine.cordon = ""
                raise Failed(f"{budget.name} allows no eviction")
            self._move(pod)
            yield

    def _move(self, pod: Pod) -> None:
        places = [each for each in self.world.nodes if each.serving]
        places = [each for each in places if not each.server] or places
        # With nowhere to go it would be Pending, and its budget would hold the drain up.
        expect(places, "no node has room")
        pod.node, pod.starting = self.world.dice.choice(places).name, True

    def uncordon(self, names: list[str], **_step: Any) -> Moments:
        for machine in self._each(names):
            machine.cordon = "" if machine.cordon == self.watcher.cordon else machine.cordon
            yield

    def switch(self, hosts: Json, **_step: Any) -> Moments:
        for name, machine in zip(hosts, map(self.world.at, hosts)):
            expect(machine.reachable, f"{name} is unreachable")
            machine.installed, machine.stopped = hosts[name]["new"]["kubelet"], "kubelet"
            yield
        self.await_nodes(list(hosts))

    def _update(
        self, hosts: Json, before: str = "", after: str = "", boots: bool = False, stops: bool = False
    ) -> Moments:
        for machine in map(self.world.at, hosts):
            if boots:
                machine.come_up()
            expect(machine.reachable, f"{machine.name} is unreachable")
            if machine.update == before:
                machine.update, machine.stopped = after, "host" if stops else machine.stopped
            yield

    def os_start(self, hosts: Json, **_step: Any) -> Moments:
        return self._update(hosts, "due", "begun")

    def os_update_runtime(self, hosts: Json, **_step: Any) -> Moments:
        return self._update(hosts)

    def os_await_end(self, hosts: Json, **_step: Any) -> Moments:
        return self._update(hosts, "begun", "installed")

    def os_reboot(self, hosts: Json, **_step: Any) -> Moments:
        return self._update(hosts, "installed", "installed", stops=True)

    def os_reboot_configured(self, hosts: Json, **_step: Any) -> Moments:
        return self._update(hosts)

    def os_await_boot(self, hosts: Json, **_step: Any) -> Moments:
        return self._update(hosts, boots=True)

    def os_confirm(self, hosts: Json, **_step: Any) -> Moments:
        return self._update(hosts, "rebooted", "", boots=True)

    def configure(self, hosts: list[str], **_step: Any) -> Moments:
        machines = [self.world.at(name) for name in hosts]
        reached = [machine for machine in machines if machine.reachable]
        for machine in reached:
            # Only a change of the runtime's settings stops a worker's pods.
            machine.stopped = "etcd" if machine.server else "kubelet" * machine.edited
            machine.drifted = machine.edited = False
        yield
        for machine in reached:
            machine.come_up()
        expect(len(reached) == len(hosts), f"one of {hosts} is unreachable")

    def restart(self, host: Machine, **_step: Any) -> None:
        host.kubelet = host.installed

    def install(self, host: Machine, **_step: Any) -> None:
        host.installed = self.world.stored

    def kubeadm_init(self, host: Machine, version: str, **_step: Any) -> Moments:
        world = self.world
        host.unfinished, host.attempted = "init", version
        yield
        host.join(version)
        host.unfinished, world.stored, world.voters, world.token = "init", version, {host.name}, True
        yield
        world.proxy = version
        yield
        host.unfinished = ""

    def kubeadm_join(self, host: Machine, version: str, wait: bool = True, **_step: Any) -> Moments:
        host.unfinished, host.attempted = "join", version
        yield
        if wait:
            yield from self.kubeadm_wait(host)

    def kubeadm_wait(self, host: Machine, **_step: Any) -> Moments:
        world = self.world
        expect(world.has_api and world.token, f"{host.name} cannot join")
        if host.server and host.name not in world.voters:
            expect(world.learners <= {host.name} and all(map(world.runs_etcd, world.voters)), "etcd takes no member")
            world.learners.add(host.name)
            yield
            world.learners.remove(host.name)
            world.voters.add(host.name)
        host.join(host.attempted)
        host.unfinished = "join"
        yield
        host.unfinished = ""

    def kubeadm_accept(self, host: Machine, **_step: Any) -> None:
        host.unfinished = ""

    def kubeadm_upgrade_apply(self, **step: Any) -> Moments:
        return self.kubeadm_upgrade_node(applying=True, **step)

    def kubeadm_upgrade_node(
        self, host: Machine, version: str, skip_phases: list[str], applying: bool = False, **_step: Any
    ) -> Moments:
        world = self.world
        host.unfinished, host.attempted = "upgrade", version
        yield
        if host.server:
            host.stopped = "etcd"
            yield
            host.stopped, host.apiserver = "kube-apiserver", version
            host.tried = host.trial_stage = ""
            yield
            host.stopped = ""
            yield
            host.controllers, world.stored = version, version if applying else world.stored
            yield
            # kubeadm goes by the images.
            images = {each.tried or each.apiserver for each in world.nodes if each.apiserver}
            if images == {version} and "addon/kube-proxy" not in skip_phases:
                world.proxy = world.stored
        host.unfinished, host.migrated = "", version

    def migrate(self, runs: list[Step], **_step: Any) -> Moments:
        for run in runs:
            yield from self.take(run)

    def retire(self, host: Machine, **_step: Any) -> None:
        host.retired = True

    def remove_member(self, member_id: str, only_if_dead: bool, **_step: Any) -> None:
        expect(self.world.has_quorum and not (only_if_dead and self.world.runs_etcd(member_id)), "the member stays")
        self.world.voters.discard(member_id)
        self.world.learners.discard(member_id)

    def reset(self, host: Machine, **_step: Any) -> Moments:
        host.joined, host.stopped, host.apiserver, host.unfinished, host.migrated = False, "", "", "", ""
        host.tried = host.trial_stage = ""
        yield
        host.installed = ""

    def delete_nodes(self, names: list[str], **_step: Any) -> Moments:
        for machine in self._each(names):
            machine.kubelet, machine.cordon, machine.annotations = "", "", {}
            self._free_pods(machine)
            yield

    def _free_pods(self, machine: Machine) -> None:
        for pod in (pod for budget in self.world.budgets for pod in budget.pods if pod.node == machine.name):
            self._move(pod)

    def create_machines(self, pool: Json, machines: list[Json], join_alone: bool, **_step: Any) -> Moments:
        world = self.world
        world.with_tokens.update(each["name"] for each in machines if join_alone)
        for each in machines:
            yield
            machine = world.add(each["name"], not join_alone, pool=pool["name"], zone=each["zone"], owned=True)
            machine.attempted = self.shared["blueprint"]["version"] if join_alone else ""
            machine.fault = "fence" * (world.unlucky and world.dice.random() < 0.03)

    def await_machines(self, marks: Json, **_step: Any) -> Moments:
        for machine in self._each(marks):
            join_by_itself(self.world, machine)
            yield
            if machine.ready:
                self.world.with_tokens.discard(machine.name)
                yield
                yield from self.mark_joined({machine.name: marks[machine.name]})
        expect(all(each.ready for each in self._each(marks)), "a machine did not join")

    def revoke_machine_tokens(self, names: list[str], **_step: Any) -> None:
        self.world.with_tokens -= set(names)

    def mark_joined(self, marks: Json, **_step: Any) -> Moments:
        for machine in self._each(marks):
            machine.annotations.update(marks[machine.name]["annotations"])
            yield

    def mark_leaving(self, marks: Json, others: list[str], floor: int, **_step: Any) -> Moments:
        serving = {each.name for each in self.world.nodes if each.serving}
        expect(serving.isdisjoint(marks) or len(serving.intersection(others)) >= floor, "the pool can spare none")
        for machine in (each for each in self._each(marks) if each.kubelet):
            record = json.loads(marks[machine.name]["annotations"][_RECORD])
            machine.annotations[_RECORD] = json.dumps({**record, "leaving": True})
            yield

    def delete_machines(self, machines: list[Json], **_step: Any) -> Moments:
        for machine in self._each(each["name"] for each in machines):
            machine.exists, machine.apiserver = False, ""
            yield


def join_by_itself(world: World, machine: Machine) -> None:
    if machine.name in world.with_tokens and machine.reachable and not machine.joined:
        machine.join(machine.attempted)
