"""The command line."""

from __future__ import annotations

import argparse
import json
import os
import sys

from . import access, cache, lifecycle, machines, network, paths, power, topology
from .prepare import prepare
from .system import LabError, become, say


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="lab", description="Real Kubernetes hosts on one machine. See docs/lab.md.")
    commands = parser.add_subparsers(dest="action", required=True, metavar="COMMAND")
    commands.add_parser("prepare", help="fill the download cache")
    up = commands.add_parser("up", help="start bare hosts, the mirror and the registry")
    for name, default in (("control-planes", 3), ("workers", 3), ("spares", 0), ("clusters", 1)):
        up.add_argument(f"--{name}", type=int, default=default, metavar="N", help="default %(default)s")
    up.add_argument("--vms", default="", metavar="HOST,...", help="these hosts are virtual machines")
    commands.add_parser("inventory", help="print the inventory's path")
    commands.add_parser("offers", help="print the versions on the mirror, as JSON")
    commands.add_parser("mirror-dir", help="print the folder whose files the mirror serves first")
    commands.add_parser("run", usage="lab run -- COMMAND", help="run a command where the hosts can be reached")
    commands.add_parser("exec", usage="lab exec HOST -- COMMAND", help="run a command on a host").add_argument("host")
    kubectl = commands.add_parser("kubectl", help="run kubectl as the administrator; --cluster NAME goes first")
    kubectl.add_argument("--cluster", default=topology.DEFAULT_CLUSTER)
    switch = commands.add_parser("power", help="cut or restore a host's power")
    switch.add_argument("state", choices=["on", "off", "cycle"])
    switch.add_argument("host")
    commands.add_parser("reinstall", help="give a host a bare disk, and boot it").add_argument("host")
    commands.add_parser("partition", help="cut a host off the network").add_argument("host")
    commands.add_parser("heal", help="end a host's partition").add_argument("host")
    machine = commands.add_parser("machine", help="list, create or delete machines, as a cloud would")
    verbs = machine.add_subparsers(dest="verb", required=True)
    listing = verbs.add_parser("list", help="print a pool's machines and the hosts named, as JSON")
    listing.add_argument("pool")
    listing.add_argument("hosts", nargs="*")
    create = verbs.add_parser("create", help="boot a new host, with the user-data on standard input")
    create.add_argument("pool")
    create.add_argument("host")
    create.add_argument("--zone", default="")
    verbs.add_parser("delete", help="remove a host and its disk").add_argument("host")
    commands.add_parser("down", help="remove everything but the download cache")
    return parser


def _count_own_words(words: list[str]) -> int:
    """How many leading words are the lab's. The rest belong to another program, and argparse must not see them."""
    action, following = [*words, "", ""][:2]
    if action == "kubectl":
        return 3 if following == "--cluster" else 2 if following.startswith("--cluster=") else 1
    if following in ("-h", "--help"):
        return len(words)
    return {"run": 1, "exec": 2}.get(action, len(words))


def parse(words: list[str]) -> argparse.Namespace:
    parser = _parser()
    own = _count_own_words(words)
    options = parser.parse_args(words[:own])
    options.command = words[own + 1 :] if words[own : own + 1] == ["--"] else words[own:]
    if options.action in ("run", "exec") and not options.command:
        parser.error(f"{options.action} needs a command after --")
    return options


def _act_on_host(options: argparse.Namespace) -> None:
    host = topology.find(options.host)
    if options.action == "exec":
        if not power.is_on(host):
            raise LabError(f"{host.name} is off; `lab power on {host.name}` starts it")
        become(power.command_on(host, options.command), os.environ)
    elif options.action == "reinstall":
        lifecycle.reinstall(host)
    elif options.action == "power":
        if options.state != "on":
            power.switch_off(host)
        if options.state != "off":
            power.switch_on(host)
            power.wait_for_boot(host)
    else:
        network.set_partitioned(host, options.action == "partition")


def _act_on_machines(options: argparse.Namespace) -> None:
    if options.verb == "list":
        print(json.dumps(machines.listing(options.pool, options.hosts)))
    elif options.verb == "create":
        machines.create(options.host, options.pool, options.zone, sys.stdin.read())
    else:
        machines.delete(options.host)


def _act_on_running_lab(options: argparse.Namespace) -> None:
    lifecycle.require_up()
    if options.action == "inventory":
        print(paths.INVENTORY)
    elif options.action == "mirror-dir":
        print(paths.OVERLAY)
    elif options.action == "run":
        access.run(options.command)
    elif options.action == "kubectl":
        access.kubectl(options.cluster, options.command)
    elif options.action == "machine":
        _act_on_machines(options)
    else:
        _act_on_host(options)


def _act(options: argparse.Namespace) -> None:
    if os.geteuid():
        raise LabError("the lab makes namespaces and mounts, so it must run as root")
    # `su` without a login leaves these out.
    os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"
    if options.action not in ("run", "kubectl"):
        # The hosts' files must not depend on the caller's mask.
        os.umask(0o022)
    if options.action == "prepare":
        prepare(retry_optional=True)
    elif options.action == "up":
        hosts = topology.lay_out(options.control_planes, options.workers, options.spares, options.clusters)
        lifecycle.up(topology.make_virtual(hosts, options.vms.replace(",", " ").split()))
    elif options.action == "down":
        lifecycle.down()
    elif options.action == "offers":
        if not cache.complete():
            raise LabError("the cache is not filled yet; run `lab prepare`")
        print(json.dumps(cache.offers(), indent=2))
    else:
        _act_on_running_lab(options)


def main(words: list[str]) -> int:
    try:
        _act(parse(words))
    except LabError as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        say("interrupted")
        return 130
    return 0
