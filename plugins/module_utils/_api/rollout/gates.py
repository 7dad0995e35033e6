"""Private to slipway.kube. The user's gates: an object, and an expression that must be true of it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..._base.errors import SlipwayError
from ..._base.validation import matching, problems, refuse
from ..._model.cluster import ShutGate
from .. import manifests
from ..client.connection import Connection
from ..lock import Lock
from . import settle

try:
    import jmespath
except ImportError:
    HAS_JMESPATH = False
else:
    HAS_JMESPATH = True

_word = matching(r"(?s).+", "text")
_GATE = {"apiVersion*": _word, "kind*": _word, "name*": _word, "namespace": _word, "expression*": _word}


def validate(gate: Mapping[str, Any], source: str) -> None:
    refuse(f"{source}: {problem}" for problem in problems(dict(gate), _GATE))
    if not HAS_JMESPATH:
        raise SlipwayError(f"{source}: gates need this Python package on the controller: pip install jmespath")
    try:
        jmespath.compile(gate["expression"])
    except jmespath.exceptions.JMESPathError as error:
        raise SlipwayError(f"{source}: expression is not JMESPath: {error}") from None


def shut(api: Connection, gates: Sequence[Mapping[str, str]]) -> Iterator[ShutGate]:
    for gate in gates:
        title = f"the gate on {gate['kind']} {gate['name']} is shut"
        if not (
            path := manifests.object_path(api, gate["apiVersion"], gate["kind"], gate.get("namespace"), gate["name"])
        ):
            lacking = f"{gate['apiVersion']} has no such kind as {gate['kind']}"
            yield ShutGate(f"the gate on {gate['name']} can never open: {lacking}", for_good=True)
        elif not (found := api.find(path)):
            yield ShutGate(f"{title}: there is no such object", for_good=False)
        else:
            try:
                value = jmespath.search(gate["expression"], found)
            except jmespath.exceptions.JMESPathError as error:
                # As from a function that is given a field which is not there yet.
                yield ShutGate(f"{title}: {gate['expression']} fails with {type(error).__name__}", for_good=False)
                continue
            if value is None or value is False:
                yield ShutGate(f"{title}: {gate['expression']} is {json.dumps(value)}", for_good=False)
            elif value is not True:
                # The value is not shown: the object may be a Secret.
                yield ShutGate(f"{title}: {gate['expression']} is not a boolean", for_good=True)


def await_open(lock: Lock, gates: Sequence[Mapping[str, str]], timeout: float) -> None:
    settle.await_none(lock, timeout, lambda: (gate.words for gate in shut(lock.api, gates)))
