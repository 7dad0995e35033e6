"""Private to slipway.kube. Validates and merges OperatingSystemConfig documents. Pure."""

from __future__ import annotations

import base64
import hashlib
import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .._base import validation
from .._base.errors import SlipwayError, suggestion
from .._base.json_data import field_at
from . import schema

_ONLY_SECRETS = "holds only Secrets. To remove a configuration, give `config: []`."


def validate(document: dict[str, Any], source: str) -> None:
    """One that others may complete."""
    refuse(source, _problems(document, lambda _path: None))


def validate_all(
    documents: list[dict[str, Any]], source: str, path_problem: Callable[[str], str | None] = lambda _path: None
) -> None:
    """Refuses OperatingSystemConfigs and Secrets with all of their problems. `path_problem` is a host's objection."""
    if documents and all(field_at(document, "kind") == "Secret" for document in documents):
        refuse(source, [*(each for secret in documents for each in _problems(secret, path_problem)), _ONLY_SECRETS])
    missing = _Targets(documents).missing
    validation.refuse(
        f"{source}, document {number}: {problem}" if len(documents) > 1 else f"{source}: {problem}"
        for number, document in enumerate(documents, 1)
        for problem in itertools.chain(_problems(document, path_problem), missing(document))
    )


def _problems(document: Any, path_problem: Callable[[str], str | None]) -> Iterator[str]:
    if not isinstance(document, dict):
        yield "a document must be a mapping."
    elif document.get("kind") == "Secret":
        yield from list(validation.problems(document, schema.SECRET)) or _secret_problems(document)
    elif document.get("kind") not in (None, "", "OperatingSystemConfig"):
        hint = suggestion(str(document["kind"]), ["OperatingSystemConfig", "Secret"])
        yield f"kind: must be OperatingSystemConfig or Secret, not {document['kind']}.{hint}"
    else:
        yield from validation.problems(document, schema.DOCUMENT)
        yield from _problems_between_fields(document)
        for where, file in _files(document):
            if not schema.file_path(file.get("path")) and (problem := path_problem(file["path"])):
                yield f"{where}.path: {problem}"


class _Targets:
    """What the documents' references can name."""

    def __init__(self, documents: list[dict[str, Any]]) -> None:
        self._paths = {str(file.get("path")) for document in documents for _where, file in _files(document)}
        self._keys = {
            str(field_at(each, "metadata.name")): [
                str(key) for part in ("data", "stringData") if isinstance(each.get(part), dict) for key in each[part]
            ]
            for each in documents
            if field_at(each, "kind") == "Secret"
        }

    def missing(self, document: dict[str, Any]) -> Iterator[str]:
        for where, file in _files(document):
            name, key = (field_at(file, f"content.secretRef.{field}") for field in ("name", "dataKey"))
            if isinstance(name, str) and name not in self._keys:
                yield f"{where}.content.secretRef: the Secret {name} is missing. Add it to the documents."
            elif isinstance(name, str) and isinstance(key, str) and key not in self._keys[name]:
                hint = suggestion(key, self._keys[name])
                yield f"{where}.content.secretRef: the Secret {name} has no key {key}.{hint}"
        for where, unit in _units(document):
            for path in unit["filePaths"] if isinstance(unit.get("filePaths"), list) else ():
                # Units and criConfig write files of their own there, which the host checks.
                if str(path) not in self._paths and not str(path).startswith(("/etc/systemd/", "/etc/containerd/")):
                    hint = suggestion(str(path), self._paths)
                    yield f"{where}.filePaths names {path}, which is not among the files.{hint}"


def refuse(source: str, found: Iterable[str]) -> None:
    validation.refuse(f"{source}: {problem}" for problem in found)


def merge(documents: list[dict[str, Any]]) -> dict[str, Any]:
    """One document from valid ones, of which the later win. A secretRef without its Secret is kept."""
    merged: dict[str, Any] = {"apiVersion": "extensions.gardener.cloud/v1alpha1", "kind": "OperatingSystemConfig"}
    spec: dict[str, Any] = {}
    files: dict[str, dict[str, dict[str, Any]]] = {}
    units: dict[str, dict[str, Any]] = {}
    secrets = {}
    for document in map(_without_nulls, documents):
        if document.get("kind") == "Secret":
            secrets[document["metadata"]["name"]] = document
            continue
        # A file for all hosts also replaces what earlier documents gave to single hosts.
        files.update({file["path"]: {} for _where, file in _files(document) if "hostName" not in file})
        for _where, file in _files(document):
            files.setdefault(file["path"], {})[file.get("hostName", "").lower()] = file
        for _where, unit in _units(document):
            units[unit["name"]] = _merge_unit(units.get(unit["name"], {}), unit)
        own = document.get("spec", {})
        for key in ("cri", "criConfig"):
            if key in own:
                spec["criConfig"] = _merge_cri(spec.get("criConfig", {}), own[key])
        spec.update({key: own[key] for key in own if key not in ("files", "units", "cri", "criConfig")})
        if "metadata" in document:
            merged["metadata"] = document["metadata"]
        if "inPlaceUpdates" in document.get("status", {}):
            merged["status"] = {"inPlaceUpdates": document["status"]["inPlaceUpdates"]}
    spec["files"] = [_resolve(file, secrets) for hosts in files.values() for file in hosts.values()]
    spec["units"] = list(units.values())
    return {**merged, "spec": spec}


def content_of(file: dict[str, Any]) -> bytes:
    inline = file["content"]["inline"]
    return schema.decode_base64(inline["data"]) if inline.get("encoding") == "b64" else inline["data"].encode()


def content_hash(merged: dict[str, Any]) -> str:
    """Over what a host is asked for. Names, encodings, spelt-out defaults and the order of entries do not count."""
    spec = merged["spec"]
    units = {
        unit["name"]: [
            unit.get("content"),
            unit.get("enable", True),
            unit.get("command") == "stop",
            {drop_in["name"]: drop_in["content"] for drop_in in unit.get("dropIns", [])},
            sorted(unit.get("filePaths", [])),
        ]
        for unit in spec["units"]
    }
    files = {f"{file.get('hostName', '').lower()} {file['path']}": essence_of(file) for file in spec["files"]}
    essence = [files, units, spec.get("criConfig"), spec.get("inPlaceUpdates"), merged.get("status")]
    # Keys that YAML read as numbers become text first, or they could not be sorted.
    return hashlib.sha256(json.dumps(json.loads(json.dumps(essence)), sort_keys=True).encode()).hexdigest()


def essence_of(file: dict[str, Any]) -> Any:
    content = file["content"]
    if "inline" in content:
        return [file.get("permissions", 0o600), hashlib.sha256(content_of(file)).hexdigest()]
    return [file.get("permissions", 0o600), {key: content[key] for key in schema.SOURCES if key in content}]


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _latest(key: str, *lists: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    return list({item[key]: item for items in lists for item in items}.values())


def _merge_unit(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    joined = {
        "dropIns": _latest("name", old.get("dropIns", []), new.get("dropIns", [])),
        "filePaths": list(dict.fromkeys([*old.get("filePaths", []), *new.get("filePaths", [])])),
    }
    return {**old, **new, **{key: items for key, items in joined.items() if items}}


def _merge_cri(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    first, second = old.get("containerd", {}), new.get("containerd", {})
    joined = {
        "registries": _latest("upstream", first.get("registries", []), second.get("registries", [])),
        "plugins": [*first.get("plugins", []), *second.get("plugins", [])],
    }
    containerd = {**first, **second, **{key: items for key, items in joined.items() if items}}
    return {"name": "containerd", **old, **new, **({"containerd": containerd} if containerd else {})}


def _resolve(file: dict[str, Any], secrets: dict[str, dict[str, Any]]) -> dict[str, Any]:
    file = {key: value for key, value in file.items() if key != "encoding"}
    if "permissions" in file:
        file["permissions"] = schema.mode_of(file["permissions"])
    reference = file["content"].get("secretRef")
    if reference and reference["name"] in secrets:
        secret, wanted = secrets[reference["name"]], reference["dataKey"]
        texts = {key: base64.b64encode(text.encode()).decode() for key, text in secret.get("stringData", {}).items()}
        data = {**secret.get("data", {}), **texts}
        if wanted not in data:
            hint = suggestion(wanted, data)
            raise SlipwayError(f"{file['path']}: the Secret {reference['name']} has no key {wanted}.{hint}")
        del file["content"]["secretRef"]
        file["content"].update(inline={"encoding": "b64", "data": data[wanted]}, sensitive=True)
    return file


def _items(document: dict[str, Any], *paths: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Skips what has the wrong shape, which the schema reports."""
    for path in paths:
        if isinstance(items := field_at(document, path), list):
            yield from ((f"{path}[{index}]", item) for index, item in enumerate(items) if isinstance(item, dict))


def _files(document: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    return _items(document, "spec.files", "status.extensionFiles")


def _units(document: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    return _items(document, "spec.units", "status.extensionUnits")


def _problems_between_fields(document: dict[str, Any]) -> Iterator[str]:
    if document.get("spec") is None and document.get("status") is None:
        yield "spec: is required."
    yield from _repeats(_files(document), "path", "hostName")
    for where, file in _files(document):
        content = file.get("content")
        if isinstance(content, dict) and sum(content.get(source) is not None for source in schema.SOURCES) != 1:
            yield f"{where}.content: needs exactly one of {', '.join(schema.SOURCES)}."
        if field_at(content, "inline.encoding") == "b64" and not _is_base64(field_at(content, "inline.data") or ""):
            yield f"{where}.content.inline.data: is not base64."
    for where, unit in _units(document):
        yield from (f"{where}.{problem}" for problem in _repeats(_items(unit, "dropIns"), "name"))
    for cri in ("spec.criConfig", "spec.cri"):
        yield from _repeats(_items(document, f"{cri}.containerd.registries"), "upstream")
        for where, plugin in _items(document, f"{cri}.containerd.plugins"):
            if plugin.get("op") == "remove" and plugin.get("values") is not None:
                yield f"{where}.values: cannot go with `op: remove`."


def _repeats(items: Iterable[tuple[str, dict[str, Any]]], key: str, scope: str = "") -> Iterator[str]:
    seen: dict[tuple[str, str], str] = {}
    for where, item in items:
        first = seen.setdefault((str(item.get(key)), str(item.get(scope) or "").lower()), where)
        if first != where and item.get(key):
            yield f"{where}.{key}: {item[key]} is already given by {first}."


def _secret_problems(secret: dict[str, Any]) -> Iterator[str]:
    if not isinstance(secret["metadata"].get("name"), str):
        yield "metadata.name: is required."
    for key, value in (secret.get("data") or {}).items():
        if not _is_base64(value):
            yield f"data.{key}: is not base64. Plain text goes in stringData."
    for key, value in (secret.get("stringData") or {}).items():
        yield from validation.problems(value, str, f"stringData.{key}")


def _is_base64(value: Any) -> bool:
    try:
        schema.decode_base64(value)
    except (AttributeError, TypeError, ValueError):
        return False
    return True
