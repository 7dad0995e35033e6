"""Private to slipway.kube. The node agent's part of a node's OperatingSystemConfig, and what its pool shares."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping, Sequence

from .._base.json_data import Json
from .._model.host import Host
from .._osc.document import content_hash, merge
from .._osc.schema import AGENT_CONFIG
from .agent_protocol import LAST_GOOD, PROGRAM, SLOTS, UNIT, config_of

_UNIT = """\
[Unit]
Description=Keeps this node on its pool's OperatingSystemConfig
After=network.target slipway-haproxy.service
StartLimitIntervalSec=0

[Service]
Type=notify
EnvironmentFile=-/etc/environment
ExecStart="{python}" -I {program}
ExecStopPost=-"{python}" -I {last_good} rescue
# An apply outlives the restart that it causes, so the old agent can roll back a new one that does not start.
KillMode=process
TimeoutStartSec=45
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target
"""


def runs_agent(host: Host) -> bool:
    """A control-plane node needs SSH in any case, to show that it can be spared."""
    return host.settings.agent and not host.control_plane


def secret_name(host: Host) -> str:
    """Stands for the host's pool in the agent's configuration. Earlier releases had a shared Secret of this name."""
    pool = host.settings.pool or ""
    if re.fullmatch(r"[a-z0-9-]{,40}", pool):
        return f"osc-{pool}".rstrip("-")
    return f"osc.{hashlib.sha256(pool.encode()).hexdigest()[:12]}"


def with_agent(host: Host, documents: Sequence[Json], program: str, own_files: Sequence[str]) -> list[Json]:
    """`own_files` hold a node's name and versions. They stay out of the pool's document, which so moves no version."""
    ours, *users = documents
    text = _UNIT.format(python=host.facts.python.replace("%", "%%"), program=PROGRAM, last_good=LAST_GOOD)
    agent = {"files": [_program_file(program)], "units": [{"name": UNIT, "content": text, "filePaths": [PROGRAM]}]}
    documents = [ours, {"spec": agent}, *users]
    config = {
        "format": 1,
        "secret": secret_name(host),
        "rules": host.settings.disruption_rules,
        "own_files": sorted(own_files),
    }
    return [*documents, {"spec": {"files": [_hashed_config(config, without_files(merge(documents), own_files))]}}]


def _program_file(program: str) -> Json:
    return {"path": PROGRAM, "permissions": 0o644, "content": {"inline": {"encoding": "b64", "data": program}}}


def _hashed_config(config: Json, document: Json) -> Json:
    essence = json.dumps([config, content_hash(document)], sort_keys=True)
    return _config_file({**config, "hash": hashlib.sha256(essence.encode()).hexdigest()})


def _config_file(config: Json) -> Json:
    data = json.dumps(config, indent=2, sort_keys=True) + "\n"
    return {"path": AGENT_CONFIG, "permissions": 0o644, "content": {"inline": {"data": data}}}


def with_program(document: Json, program: str) -> Json:
    """A pool's document with another agent, as `with_agent` would have made it."""
    config = {key: value for key, value in config_of(document).items() if key != "hash"}
    rest = merge([without_files(document, [AGENT_CONFIG]), {"spec": {"files": [_program_file(program)]}}])
    return merge([rest, {"spec": {"files": [_hashed_config(config, rest)]}}])


def host_files(document: Json) -> set[tuple[str, str]]:
    """The host and the path of each file that has a `hostName`."""
    return {(file["hostName"].lower(), file["path"]) for file in document["spec"]["files"] if "hostName" in file}


def handover(applied: Json | None, wanted: Json, applied_hash: str) -> Json:
    """What gives an agent that uses a token `wanted`'s program. Its whole pool can read this.

    It names the files that it must not show as the node's own, which the agent then keeps as they are. It has the hash
    that the node reports, so a run that is killed after it still knows what the node has.
    """
    base, config = applied or wanted, config_of(wanted)
    withheld = {file["path"] for file in base["spec"]["files"] if applied or "hostName" in file}
    own_files = sorted({*config["own_files"], *withheld} - {PROGRAM, AGENT_CONFIG})
    program = next(file for file in wanted["spec"]["files"] if file["path"] == PROGRAM and "hostName" not in file)
    files = [program, _config_file({**config, "own_files": own_files, "hash": applied_hash})]
    return merge([without_files(base, own_files), {"spec": {"files": files}}])


def with_hash(offers: Mapping[str, Json], wanted: object) -> Json | None:
    return next((offers[slot] for slot in SLOTS if slot in offers and config_of(offers[slot])["hash"] == wanted), None)


def pool_document(documents: list[Json]) -> Json:
    merged = merge(documents)
    return without_files(merged, config_of(merged)["own_files"])


def without_files(merged: Json, paths: Sequence[str]) -> Json:
    files = [file for file in merged["spec"]["files"] if file["path"] not in paths]
    return {**merged, "spec": {**merged["spec"], "files": files}}


def for_this_node(offered: Json, applied: Json) -> Json:
    """The pool's document, with what the node has of its own. kubeadm named the sandbox image."""
    own_files, spec = config_of(offered)["own_files"], applied["spec"]
    sandbox = spec.get("criConfig", {}).get("containerd", {}).get("sandboxImage")
    own = {
        "files": [file for file in spec["files"] if file["path"] in own_files],
        "criConfig": {"containerd": {"sandboxImage": sandbox}} if sandbox else None,
    }
    return merge([{"spec": own}, offered])
