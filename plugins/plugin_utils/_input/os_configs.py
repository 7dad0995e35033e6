"""Private to slipway.kube. Reads OperatingSystemConfigs on the controller, for the modules and the filter."""

from __future__ import annotations

import json
import re
from typing import Any

from ...module_utils._base.documents import MAX_BYTES, MAX_DEPTH, MAX_VALUES, parse_documents
from ...module_utils._base.errors import SlipwayError
from ...module_utils._osc.document import content_of, merge, refuse, validate_all
from ...module_utils._osc.schema import is_static_pod
from ...module_utils._system.document_files import read_text

Documents = list[dict[str, Any]]


def given_documents(action: Any, config: Any, src: Any) -> tuple[str, Documents]:
    """What to call them in an error, and the documents, which are yet to be validated."""
    if (config is None) == (src is None):
        raise SlipwayError("Give either `config` or `src`.")
    if src is None:
        return "config", parse_config(config)
    text = read_vaulted(action._loader, action._find_needle("files", str(src)))
    return str(src), within_limits(parse_documents(text, str(src)), str(src))


def parse_config(config: Any) -> Documents:
    # An empty list asks for nothing, and so undoes the last apply. An empty file is an accident.
    if config == []:
        return []
    within_limits(config, "config")
    # `default` covers vaulted strings and dates.
    text = config if isinstance(config, str) else json.dumps(config, default=str)
    return within_limits(parse_documents(text, "config"), "config")


def read_vaulted(loader: Any, path: str) -> str:
    plain = loader.get_real_file(path)
    try:
        return read_text(plain)
    finally:
        loader.cleanup_tmp_file(plain)


def within_limits(given: Any, source: str) -> Any:
    """Also for JSON, and for what Ansible has loaded, where one value may stand in many places."""
    pending, values, characters = [(given, 0)], 0, 0
    while pending:
        value, depth = pending.pop()
        if isinstance(value, str):
            characters += len(value)
        elif isinstance(value, (dict, list)):
            values += len(value)
            pending.extend((child, depth + 1) for child in (value.values() if isinstance(value, dict) else value))
        if depth > MAX_DEPTH or values > MAX_VALUES or characters > 4 * MAX_BYTES:
            limits = f"{MAX_DEPTH} levels, {MAX_VALUES} values or {4 * MAX_BYTES // 2**20} MiB"
            raise SlipwayError(f"{source}: more than the limit of {limits}.")
    return given


def as_one(documents: Documents, source: str) -> dict[str, Any]:
    """What a host is sent, since it cannot read the YAML of a static pod."""
    validate_all(documents, source)
    return name_static_pods(merge(documents))


def validate_together(documents: Documents) -> None:
    """For those that are valid alone. Errors give names, since the user wrote no merged list."""
    merged = name_static_pods(merge(documents))

    def named(place: re.Match[str]) -> str:
        entry = merged["spec"][place[1]][int(place[2])]
        return f"{entry.get('path') or entry['name']}: "

    try:
        validate_all([merged], "slipway_os_configs")
    except SlipwayError as error:
        raise SlipwayError(re.sub(r"spec\.(files|units)\[(\d+)\]\.", named, str(error))) from None


def name_static_pods(merged: dict[str, Any]) -> dict[str, Any]:
    """Tells the host which pod to wait for. The kubelet would ignore a broken manifest, and stop the old pod."""
    problems = []
    for file in merged["spec"]["files"]:
        if is_static_pod(file["path"]) and "inline" in file["content"]:
            try:
                file["content"]["pod"] = _pod_name(content_of(file), file["path"])
            except SlipwayError as error:
                problems.append(str(error))
    refuse("OperatingSystemConfig", problems)
    return merged


def _pod_name(manifest: bytes, path: str) -> str:
    pod, *others = parse_documents(manifest.decode("utf-8-sig", errors="replace"), path)
    metadata = pod["metadata"] if isinstance(pod.get("metadata"), dict) else {}
    if others or (pod.get("apiVersion"), pod.get("kind")) != ("v1", "Pod") or not metadata.get("name"):
        raise SlipwayError(f"{path}: a static pod's file must hold one v1 Pod, with a metadata.name.")
    return f"{metadata.get('namespace') or 'default'}/{metadata['name']}"
