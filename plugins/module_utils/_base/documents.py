"""Private to slipway.kube. Reads Kubernetes-style documents as people save them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .errors import SlipwayError

try:
    import yaml
except ImportError:
    HAS_YAML = False
else:
    HAS_YAML = True

MAX_BYTES = 16 * 2**20
MAX_VALUES = 2_000_000
MAX_DEPTH = 100


def parse_documents(text: str, source: str) -> list[dict[str, Any]]:
    """Every document in JSON or YAML text, with lists and `kind: List` unpacked."""
    try:
        try:
            parsed = [json.loads(text, object_pairs_hook=_json_object)]
        except ValueError:
            parsed = _parse_yaml(text, source)
        documents = list(unpack(parsed, source))
    except RecursionError as error:
        raise SlipwayError(f"{source}: nested deeper than {MAX_DEPTH} levels.") from error
    if not documents:
        raise SlipwayError(f"{source}: holds no document.")
    return documents


def unpack(values: Iterable[Any], source: str) -> Iterator[dict[str, Any]]:
    for value in values:
        if isinstance(value, list):
            yield from unpack(value, source)
        elif isinstance(value, Mapping):
            if str(value.get("kind", "")).endswith("List") and "items" in value:
                yield from (typed(item, value["kind"]) for item in unpack([value["items"]], source))
            else:
                yield dict(value)
        elif value is not None:
            raise SlipwayError(f"{source}: a document must be a mapping, not {type(value).__name__}.")


def typed(item: dict[str, Any], list_kind: str) -> dict[str, Any]:
    """The API leaves the kind out of the items of a NodeList, say."""
    return {"kind": kind, **item} if (kind := str(list_kind).removesuffix("List")) else item


def _json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs) and any(
        isinstance(each, (list, dict)) and found[key] is not each for key, each in pairs
    ):
        raise ValueError("A section is given twice. The YAML reader says where.")
    return found


def _parse_yaml(text: str, source: str) -> list[Any]:
    if not HAS_YAML:
        raise SlipwayError(f"{source}: not JSON, and reading YAML needs the PyYAML package.")

    class Loader(yaml.SafeLoader):
        """Keeps timestamps as text, as the API server does, and makes only what JSON can hold."""

        def fetch_flow_collection_start(self, TokenClass: Any) -> None:
            # For each token, the scanner looks at every bracket that is open.
            if self.flow_level > MAX_DEPTH:
                raise RecursionError
            super().fetch_flow_collection_start(TokenClass)

    def whole_number(loader: Any, node: Any) -> int:
        # Python reads a hexadecimal number of any length, but may refuse to write it.
        return int(str(loader.construct_yaml_int(node)))

    for tag in ("timestamp", "value"):
        Loader.add_constructor(f"tag:yaml.org,2002:{tag}", Loader.yaml_constructors["tag:yaml.org,2002:str"])
    for tag in ("binary", "set"):
        del Loader.yaml_constructors[f"tag:yaml.org,2002:{tag}"]
    Loader.add_constructor("tag:yaml.org,2002:int", whole_number)
    try:
        loader = Loader(text)
        nodes = []
        while loader.check_node():
            nodes.append(loader.get_node())
        _check_size(nodes, len(text), source)
        return [loader.construct_document(node) for node in nodes]
    except yaml.MarkedYAMLError as error:
        # PyYAML's own message quotes the line, which may hold a secret.
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = re.sub(
            r"(tag|alias|handle) ['\"].*", r"\1. Put a value that starts with ! or * in quotes", error.problem or ""
        )
        raise SlipwayError(f"{source}{line}: not valid YAML or JSON: {problem}.{_unseen_cause(text)}") from None
    except (yaml.YAMLError, ValueError, LookupError, OverflowError):
        raise SlipwayError(f"{source}: not valid YAML or JSON.") from None


def _unseen_cause(text: str) -> str:
    before, found, _after = text.partition("\N{NO-BREAK SPACE}")
    line = before.count("\n") + 1
    return f" Line {line} has a no-break space, which YAML does not take for a space." if found else ""


def _check_size(nodes: list[Any], length: int, source: str) -> None:
    """Aliases let a small file stand for a huge or endless value, and `<<` copies them while they are loaded."""
    known: dict[int, tuple[int, int, int]] = {}

    def measure(node: Any, depth: int) -> tuple[int, int, int]:
        """Its values, characters and levels."""
        if isinstance(node.value, str):
            return 1, len(node.value), 0
        if id(node) not in known and depth <= MAX_DEPTH:
            if pairs := isinstance(node, yaml.MappingNode):
                _refuse_lost_sections(node, source)
            known[id(node)] = total([part for pair in node.value for part in pair] if pairs else node.value, depth + 1)
        if depth > MAX_DEPTH or depth + known[id(node)][2] > MAX_DEPTH + 1:
            raise SlipwayError(f"{source}: nested deeper than {MAX_DEPTH} levels once aliases expand.")
        return known[id(node)]

    def total(children: list[Any], depth: int) -> tuple[int, int, int]:
        values, characters, levels = zip((1, 0, 0), *(measure(child, depth) for child in children))
        return sum(values), sum(characters), max(levels) + 1

    values, characters, _levels = total(nodes, 1)
    if values > max(MAX_VALUES, length) or characters > max(4 * MAX_BYTES, length):
        raise SlipwayError(
            f"{source}: more than {MAX_VALUES} values or {4 * MAX_BYTES // 2**20} MiB once aliases expand."
        )


def _refuse_lost_sections(mapping: Any, source: str) -> None:
    """Of a repeated key only the last counts, so a whole list would be dropped unnoticed."""
    sections = set()
    for key, value in mapping.value:
        if isinstance(key.value, str) and key.value != "<<":
            if key.value in sections:
                raise SlipwayError(f"{source}, line {key.start_mark.line + 1}: {key.value} is given twice.")
            sections.update([] if isinstance(value.value, str) else [key.value])
