"""Private to slipway.kube. Checks one host's `slipway_` variables, and gives each a single form."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from .._base.errors import SlipwayError, suggestion
from .._model.settings import Settings
from .variables import PREFIX, VARIABLES


def strangers(names: Iterable[str]) -> list[str]:
    unknown = sorted(name for name in names if name.startswith(PREFIX) and name not in VARIABLES)
    return [f"{name} is not a variable of slipway.kube.{suggestion(name, VARIABLES)}" for name in unknown]


def read_settings(variables: Mapping[str, object], host: str) -> tuple[Settings, list[str]]:
    """With every problem. A variable that has one keeps its default."""
    given = {name: value for name, value in variables.items() if name in VARIABLES and value not in (None, "")}
    values, problems = {}, strangers(variables)
    for name, value in {f"{PREFIX}node_name": host.lower(), **given}.items():
        try:
            values[VARIABLES[name].name] = VARIABLES[name].read(value, name)
        except SlipwayError as error:
            problems.append(str(error))
    # The default would make the host one of another cluster's.
    if f"{PREFIX}cluster" in given:
        values.setdefault("cluster", "(unknown)")
    return Settings(**values), problems
