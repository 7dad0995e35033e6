"""Private to slipway.kube. Checks one host's `slipway_` variables, and gives each a single form."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from .._base.errors import SlipwayError, suggestion
from .._base.json_data import Json
from .._model.settings import Settings
from .additions import added_up, base_of
from .variables import PREFIX, VARIABLES

_HOST_DEFAULTS = ("node_name", "address", "pool", "zone", "labels", "taints")


def strangers(names: Iterable[str]) -> list[str]:
    unknown = sorted(name for name in names if name.startswith(PREFIX) and base_of(name) not in VARIABLES)
    return [f"{name} is not a variable of slipway.kube.{suggestion(base_of(name), VARIABLES)}" for name in unknown]


def read_settings(variables: Mapping[str, object], host: str) -> tuple[Settings, list[str]]:
    """With every problem. A variable that has one keeps its default."""
    given, faulty_parts = added_up(variables)
    values, problems = _read({f"{PREFIX}node_name": host.lower(), **given}, "")
    if found := values.pop("host_defaults", None):
        known = {f"{PREFIX}{name}": value for name, value in found.items() if name in _HOST_DEFAULTS}
        defaults, faults = _read(known, f"{PREFIX}host_defaults: ")
        unknown = sorted(map(str, found.keys() - _HOST_DEFAULTS))
        problems += [
            *faults,
            *(f"{PREFIX}host_defaults has no {each}.{suggestion(each, _HOST_DEFAULTS)}" for each in unknown),
        ]
        values = _over(defaults, values, given)
    # The default would make the host one of another cluster's.
    if f"{PREFIX}cluster" in given:
        values.setdefault("cluster", "(unknown)")
    return Settings(**values), [*strangers(variables), *faulty_parts, *problems]


def _read(given: Mapping[str, object], where: str) -> tuple[Json, list[str]]:
    values, problems = {}, []
    for name, value in given.items():
        try:
            values[VARIABLES[name].name] = VARIABLES[name].read(value, name)
        except SlipwayError as error:
            problems.append(f"{where}{error}")
    return values, problems


def _over(defaults: Json, values: Json, given: Collection[str]) -> Json:
    """Labels and taints add up, so that giving a node one more takes none away."""
    taints = {(each["key"], each["effect"]): each for part in (defaults, values) for each in part.get("taints", ())}
    return {
        **values,
        **{name: value for name, value in defaults.items() if f"{PREFIX}{name}" not in given},
        "labels": {**defaults.get("labels", {}), **values.get("labels", {})},
        "taints": list(taints.values()),
    }
