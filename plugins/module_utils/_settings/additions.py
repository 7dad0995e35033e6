"""Private to slipway.kube. Adds each `NAME__SUFFIX` to `NAME`, so that groups can add to each other."""

from __future__ import annotations

from collections.abc import Mapping

from .._base.errors import SlipwayError
from .._model.settings import Settings
from .readers import as_list, as_mapping
from .variables import PREFIX, VARIABLES

_DEFAULTS = vars(Settings())
# In these, an entry more is not more of the same.
_WHOLE = (
    "address",
    "pod_subnets",
    "service_subnets",
    "repair_ladder",
    "nodes",
    "plan_hash",
    "rotate",
    "results",
    "host_defaults",
)
_TYPES = {**Settings.__annotations__, "ca_certificates": "list[str]"}
_CONSENT = Settings().consent


def base_of(name: str) -> str:
    return name.partition("__")[0]


def added_up(variables: Mapping[str, object]) -> tuple[dict[str, object], list[str]]:
    """The variables that are set, and the faults of their parts."""
    given = {name: value for name, value in variables.items() if base_of(name) in VARIABLES and value not in (None, "")}
    whole, problems = {name: value for name, value in given.items() if name in VARIABLES}, []
    parts = [name for name in variables if base_of(name) == f"{PREFIX}addons"]
    if (blank := [name for name in parts if name not in given]) and len(blank) < len(parts):
        problems.append(f"{blank[0]} is empty, so its add-ons would be pruned. If that is meant, give an empty list.")
    for name in sorted(given.keys() - whole.keys()):
        base = base_of(name)
        try:
            VARIABLES[base].read(given[name], name)
            whole[base] = _sum(base, whole.get(base), given[name], name)
        except SlipwayError as error:
            problems.append(str(error))
    return whole, problems


def _sum(base: str, earlier: object, part: object, name: str) -> object:
    key, read = base.removeprefix(PREFIX), VARIABLES[base].read
    if key in _CONSENT:
        choices = [read(each, base) for each in (earlier or False, part)]
        lists = (as_list(each, name) for each, choice in zip((earlier, part), choices) if choice)
        return True in choices or [entry for each in lists for entry in each]
    if _TYPES[key].startswith("dict") and key not in _WHOLE:
        return {**as_mapping(earlier or {}, base), **as_mapping(part, name)}
    if _TYPES[key].startswith("list") and key not in _WHOLE:
        present = as_list((_DEFAULTS[key] or []) if earlier is None else earlier, base)
        return [*present, *(each for each in as_list(part, name) if each not in present)]
    raise SlipwayError(f"{name}: nothing can be added to {base}. Set that variable itself.")
