"""Private to slipway.kube. Runs kubeadm in a transient unit, so that it outlives a lost connection."""

from __future__ import annotations

import base64
import copy
import hashlib
import json
import os
import re
import tempfile
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..._base.errors import SlipwayError
from ..._base.versions import parse_version
from ..._model.places import CGROUP_V2, KUBELET_FLAGS, PKI, RECORD
from ..._nodespec.artifacts import folder
from ..._system.commands import run
from ..._system.files import publish, read_record, read_text, remove, sync_filesystems, write_atomically, write_record
from .. import kubeconfigs, systemd
from ..control_plane import control_plane, etcd_data, manifests, trial_pods
from ..control_plane.replacement import Hastener
from ..observe import installation
from . import kubelet_state

UNIT = "slipway-kubeadm.service"
TIMEOUT = 1500
# Written before kubeadm starts, and renamed by its unit on success, so it also tells of a power cut.
UNFINISHED, FINISHED = "/var/lib/slipway/kubeadm-unfinished.json", "/var/lib/slipway/kubeadm-finished.json"
# The static pods as kubeadm last left them.
CHECKSUMS = "/var/lib/slipway/manifests.sha256"
# The kubelet's flags, and a copy of them as kubeadm last left them.
FLAGS, ACCEPTED_FLAGS = KUBELET_FLAGS, "/var/lib/slipway/kubeadm-flags.env"
_WRITTEN = ("/etc/kubernetes", "/var/lib/kubelet", "/var/lib/slipway")
RECORDS = (UNFINISHED, FINISHED, CHECKSUMS, ACCEPTED_FLAGS)
# Tokens and keys stay in memory, and the unit removes them however it ends.
_CONFIG, _DISCOVERY, _LOG = (f"/run/slipway/kubeadm-{name}" for name in ("config", "discovery", "log"))
_COMMANDS = {
    "init": ["init", "--skip-token-print", "--config", _CONFIG],
    "join": ["join", "--config", _CONFIG],
    "upgrade_apply": ["upgrade", "apply", "--yes"],
    "upgrade_node": ["upgrade", "node"],
}
# kubeadm can repeat init and join, once it overlooks what its first try left.
_LEFTOVERS = [
    *(f"Port-{port}" for port in (2379, 2380, 6443, 10250, 10257, 10259)),
    "DirAvailable--etc-kubernetes-manifests",
    *(f"FileAvailable--etc-kubernetes-{name}" for name in ("kubelet.conf", "bootstrap-kubelet.conf", "pki-ca.crt")),
    *(
        f"FileAvailable--etc-kubernetes-manifests-{name}.yaml"
        for name in ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
    ),
]

Documents = Sequence[Any]


def program(version: str | None) -> str:
    """Without a version, the one that the host has installed. A path stands for itself."""
    if version and version.startswith("/"):
        return version
    return f"{folder('kubeadm', version)}/kubeadm" if version else installation.path_of("kubeadm") or "kubeadm"


def _without_proxies() -> dict[str, None]:
    """kubeadm only ever talks to the cluster, and would copy any such variable into the static pods."""
    return {name: None for name in os.environ if name.lower().endswith("_proxy")}


def unfinished() -> dict[str, Any]:
    return read_record(UNFINISHED)


def finished() -> dict[str, Any]:
    return read_record(FINISHED)


def edited_manifests() -> list[str]:
    recorded = (line.split() for line in (read_text(CHECKSUMS) or "").splitlines())
    return [path for digest, path in recorded if _digest(path) != digest]


def _digest(path: str) -> str:
    """A trial is no edit."""
    return hashlib.sha256(trial_pods.plain(read_text(path) or "").encode()).hexdigest()


def accepted_kubelet_flags() -> str | None:
    return read_text(ACCEPTED_FLAGS) or read_text(FLAGS)


def wait_until_idle() -> bool:
    """Whether kubeadm was still running."""
    deadline, waited, hastener = time.monotonic() + TIMEOUT, False, Hastener()
    while systemd.show([UNIT], ["ActiveState"])[UNIT]["ActiveState"] not in ("inactive", "failed"):
        if time.monotonic() > deadline:
            raise SlipwayError(f"{UNIT} is still running after {TIMEOUT} s.")
        waited = True
        if unfinished().get("command", "").startswith("upgrade"):
            hastener.poke()
        time.sleep(0.25)
    return waited


def finish() -> None:
    wait_until_idle()
    log = read_text(_LOG) or ""
    if attempt := unfinished():
        lines = [
            line for line in log.splitlines() if line.strip() and not line.startswith(("\t/", "k8s.io/", "github.com/"))
        ]
        ending = re.sub(r"\b[a-z0-9]{6}\.[a-z0-9]{16}\b", "<token>", "\n".join(lines[-25:]))
        faults = control_plane.explain_faults() if attempt["command"] != "join" else ""
        raise SlipwayError(f"kubeadm {attempt['command'].replace('_', ' ')} failed. Its output ends:\n{ending}{faults}")
    remove(_LOG)


def start(
    command: str,
    version: str,
    ignored: Sequence[str],
    flags: Mapping[str, str | None],
    files: Mapping[str, str],
    then_restart_kubelet: bool = False,
) -> None:
    if wait_until_idle() and not unfinished() and finished()["version"] == version:
        return
    if command not in ("init", "join"):
        kubelet_state.before_migration()
    elif unfinished():
        ignored = [*ignored, *_LEFTOVERS, *etcd_data.leftover_checks()]
    # From 1.35, that check fails on cgroup v1 even if the kubelet is set to allow it, as our own has seen to.
    if parse_version(version)[:2] >= (1, 35) and not os.path.exists(CGROUP_V2):
        ignored = [*ignored, "SystemVerification"]
    argv = [program(version), *_COMMANDS[command], *([f"v{version}"] if command == "upgrade_apply" else [])]
    if ignored:
        argv.append(f"--ignore-preflight-errors={'all' if 'all' in map(str.lower, ignored) else ','.join(ignored)}")
    argv += [f"--{name}={value}" for name, value in flags.items() if value]
    for path, text in {**files, _LOG: ""}.items():
        write_atomically(path, text.encode(), 0o600)
    record = read_record(RECORD) if command == "join" else {}
    manifests.link_certificates(record.get("certificates", PKI))
    begin(command, version)
    written = " ".join(map(manifests.path_of, manifests.COMPONENTS))
    proxy = record.get("api_proxy")
    properties = [
        "Type=oneshot",
        f"TimeoutStartSec={TIMEOUT}",
        f"StandardOutput=file:{_LOG}",
        f"ExecStartPost=-/bin/sh -c 'sha256sum {written} >{CHECKSUMS} 2>/dev/null'",
        f"ExecStartPost=-/usr/bin/install -m 600 {FLAGS} {ACCEPTED_FLAGS}",
        # kubeadm gives the kubelet the cluster's endpoint, which may be one API server.
        *(
            [f"ExecStartPost=/bin/sed -i 's|server: .*|server: https://{proxy}|' {kubeconfigs.KUBELET}"]
            if proxy
            else []
        ),
        *(["ExecStartPost=-/bin/systemctl restart kubelet.service"] if then_restart_kubelet or proxy else []),
        # kubeadm syncs nothing, and the record must not outlast what it vouches for.
        f"ExecStartPost=-/bin/sync --file-system {' '.join(_WRITTEN)}",
        f"ExecStartPost=/bin/mv {UNFINISHED} {FINISHED}",
        f"ExecStartPost=/bin/sync {os.path.dirname(FINISHED)}",
        f"ExecStopPost=/bin/rm -f {_CONFIG} {_DISCOVERY}",
    ]
    options = ["--quiet", "--collect", "--no-block", f"--unit={UNIT}", *(f"--property={text}" for text in properties)]
    run(["systemd-run", *options, "--", *(word.replace("$", "$$") for word in argv)])
    _wait_until_started()


def _wait_until_started() -> None:
    """Until its job has begun, the unit looks like one that has ended."""
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        state = systemd.show([UNIT], ["ActiveState", "Job"])[UNIT]
        if state["ActiveState"] != "inactive" or state["Job"] in ("", "0"):
            return
        time.sleep(0.05)


def _stream(documents: Documents) -> str:
    return "---\n".join((each if isinstance(each, str) else json.dumps(each)) + "\n" for each in documents)


def init_files(documents: Documents) -> dict[str, str]:
    return {_CONFIG: _stream(documents)}


def join_files(documents: Documents, endpoint: str, secrets: Mapping[str, str]) -> dict[str, str]:
    """With the CA in a file, kubeadm need not wait for the cluster to sign the new token."""
    join = copy.deepcopy(dict(documents[0]))
    join["discovery"] = {"file": {"kubeConfigPath": _DISCOVERY}, "tlsBootstrapToken": secrets["token"]}
    if "controlPlane" in join:
        join["controlPlane"]["certificateKey"] = secrets["certificate_key"]
    authority = base64.b64encode(secrets["authority"].encode()).decode()
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [
            {"name": "", "cluster": {"server": f"https://{endpoint}", "certificate-authority-data": authority}}
        ],
    }
    return {_CONFIG: _stream([join]), _DISCOVERY: json.dumps(kubeconfig)}


def ask(version: str | None, words: Sequence[str], documents: Documents, timeout: float = 60) -> tuple[str, str]:
    result = run(
        [program(version), *words, "--config", "/dev/stdin"],
        stdin=_stream(documents),
        timeout=timeout,
        env=_without_proxies(),
    )
    return result.stdout, result.stderr


def upload_certificates(version: str, documents: Documents, key: str) -> None:
    init, *others = documents
    words = ["init", "phase", "upload-certs", "--upload-certs", "--skip-certificate-key-print"]
    ask(version, words, [{**init, "certificateKey": key}, *others], timeout=300)


def validate(version: str, documents: Documents) -> None:
    placeholder = {"file": {"kubeConfigPath": "/dev/null"}}
    complete = [
        {**item, "discovery": placeholder} if item["kind"] == "JoinConfiguration" else item for item in documents
    ]
    try:
        warnings = ask(version, ["config", "validate"], complete)[1]
    except SlipwayError as error:
        raise SlipwayError(f"kubeadm refuses the configuration. Check slipway_kubeadm_config. {error}") from None
    _refuse_unknown_fields(version, warnings)


def _refuse_unknown_fields(version: str | None, warnings: str) -> None:
    """kubeadm only warns of a misspelt setting, and then drops it."""
    if unknown := re.findall(r'unknown field \\?"([^"\\]+)', warnings):
        raise SlipwayError(
            f"slipway_kubeadm_config: Kubernetes {version} has no field {', '.join(sorted(set(unknown)))}."
        )


def rehearse(version: str | None, phase: Sequence[str], documents: Documents) -> dict[str, bytes]:
    """The files that a phase of `init` would write, by their last name."""
    with tempfile.TemporaryDirectory(dir="/run") as scratch:
        argv = [program(version), "init", "phase", *phase, "--dry-run", "--config", "/dev/stdin"]
        environment = {**_without_proxies(), "KUBEADM_INIT_DRYRUN_DIR": scratch}
        result = run(argv, stdin=_stream(documents), check=False, env=environment)
        _refuse_unknown_fields(version, result.stderr)
        if result.returncode:
            raise SlipwayError(
                f"kubeadm refuses the configuration. Check slipway_kubeadm_config. {result.stderr[-2000:]}"
            )
        return {path.name: path.read_bytes() for path in Path(scratch).rglob("*") if path.is_file()}


def static_pods(version: str | None, documents: Documents) -> dict[str, str]:
    """By component, what it would write. etcd is among them if it runs in a static pod here."""
    written = rehearse(version, ["control-plane", "all"], documents)
    written |= rehearse(version, ["etcd", "local"], documents) if manifests.text_of("etcd") else {}
    return {name: written[f"{name}.yaml"].decode() for name in manifests.COMPONENTS if f"{name}.yaml" in written}


def record_manifests(paths: Collection[str]) -> None:
    """These are as kubeadm would write them, so an upgrade erases no edit."""
    lines = [line for line in (read_text(CHECKSUMS) or "").splitlines() if line.split()[1] not in paths]
    lines += [f"{_digest(path)}  {path}" for path in paths]
    write_atomically(CHECKSUMS, "".join(f"{line}\n" for line in lines).encode(), 0o644)


def images(version: str, documents: Documents) -> list[str]:
    return ask(version, ["config", "images", "list"], documents)[0].split()


def refresh_kubelet_config(version: str, patches: str | None) -> None:
    options = [f"--patches={patches}"] if patches else []
    run([program(version), "upgrade", "node", "phase", "kubelet-config", *options], env=_without_proxies())
    sync_filesystems(*_WRITTEN)


def begin(command: str, version: str) -> None:
    write_record(UNFINISHED, {"command": command, "version": version})


def accept() -> bool:
    """kubeadm was cut short, but the node turned out whole."""
    if not unfinished():
        return False
    sync_filesystems(*_WRITTEN)
    publish(UNFINISHED, FINISHED)
    return True
