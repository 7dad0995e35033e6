"""Writes the argument spec of the role `observe`, and the manual's page, from the table of variables."""

# mypy: disable-error-code=import-untyped
from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

import yaml
from ansible_collections.slipway.kube.plugins.module_utils._jobs.table import JOBS
from ansible_collections.slipway.kube.plugins.module_utils._model.settings import Settings
from ansible_collections.slipway.kube.plugins.module_utils._settings.variables import (
    BY_SUBJECT,
    PREFIX,
    VARIABLES,
    Variable,
)

ROOT = Path(__file__).parents[2]
_NOT_ALONE = "The first of a job's five roles. To run a job from your own playbook, import its playbook."
_RULES = [
    "Every playbook reads all of these, and refuses any other variable that starts with `slipway_`.",
    "An empty value means the default, but an empty extra variable means the inventory's value."
    " [A few may not be empty](safety.md).",
    "You may give a number or a boolean as text, and a single item in place of a list.",
    "A variable `NAME__SUFFIX`, such as `slipway_os_configs__gpu`, is added to the list or map `NAME`, so each group "
    "can add its own part. Parts are added in the order of their suffixes, and in a map the last wins.",
]
# A user gives these in another form than a plan has them in.
_AS_GIVEN = {"ca_certificates": "list[str]", "results": "dict"}
_TYPES = {each.name: _AS_GIVEN.get(each.name, str(each.type).removesuffix(" | None")) for each in fields(Settings)}
_SPECIAL_WORDS = {
    "PodChoice": "boolean, or [a list that selects pods](drains.md#consent)",
    "Share | dict[str, Share]": "count, percentage or map",
}
_WORDS = {
    "bool": "boolean",
    "int": "number",
    "str": "text",
    "list": "list",
    "dict": "map",
    "raw": "count or percentage",
}


def _type(name: str) -> dict[str, str]:
    """As an argument spec has it. Ansible has no type for a count or a percentage, nor for a path or a document."""
    outer, _bracket, inner = re.sub("^Json$", "dict", _TYPES[name]).partition("[")
    if outer == "list":
        return {"type": "list", "elements": {"str]": "str", "Window]": "dict", "PoolSpec]": "dict"}.get(inner, "raw")}
    return {"type": outer if outer in _WORDS else "raw"}


def _default(name: str) -> dict[str, object]:
    value = getattr(Settings(), name)
    return {} if value in (None, "", [], {}) else {"default": value}


def _marked_up(text: str) -> str:
    # ansible-doc cannot follow a link into the manual, so the page is named.
    return re.sub(r"`(.*?)`", r"C(\1)", re.sub(r"\[([^]]*)\]\((.*?)\)", r"\1 (see `docs/\2`)", text))


class _Indenting(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def argument_spec() -> str:
    job = {"description": "The job that will follow. The playbooks set it.", "type": "str", "required": True}
    job["choices"] = sorted(JOBS)
    options = {
        name: {"description": _marked_up(each.description), **_type(each.name), **_default(each.name)}
        for name, each in VARIABLES.items()
    }
    main = {
        "short_description": "Check the variables, observe every host, and sort the hosts into clusters",
        "description": list(map(_marked_up, [_NOT_ALONE, *_RULES])),
        "options": {"observe_job": job, **options},
    }
    text = yaml.dump({"argument_specs": {"main": main}}, Dumper=_Indenting, sort_keys=False, width=100)
    return f"---\n# `make variables` writes this file from plugins/module_utils/_settings/variables.py.\n{text}"


def examples() -> dict[str, str]:
    """Each as it is typed, so that the page keeps its quotes."""
    text = (ROOT / "tests/tools/variable_examples.yml").read_text(encoding="utf-8")
    return dict(re.findall(r"(?m)^(\w+): (.+)$", text))


def link_in(example: str) -> str | None:
    """Where a long example is shown, relative to docs/."""
    return example.removeprefix("see ") if example.startswith("see ") else None


def _row(variable: Variable, example: str) -> str:
    value, link = _default(variable.name).get("default"), link_in(example)
    cells = (
        f"`{PREFIX}{variable.name}`",
        _SPECIAL_WORDS.get(_TYPES[variable.name]) or _WORDS[_type(variable.name)["type"]],
        "unset" if value is None else f"`{value if isinstance(value, str) else json.dumps(value)}`",
        "cluster" if variable.shared else "host",
        variable.description,
        f"See [{Path(link.partition('#')[0]).name}]({link})" if link else f"`{example}`",
    )
    return f"| {' | '.join(cells)} |"


def _page() -> Iterator[str]:
    yield from (
        "# Variables",
        "",
        "This page lists every variable of the collection. Each example is a YAML value, as in an inventory.",
        "If the default is *unset*, the meaning names any value that is used instead.",
        "",
        *(f"- {rule}" for rule in _RULES),
        "- A variable that is set for the *cluster* must be the same on all its hosts.",
    )
    shown = examples()
    for subject, variables in BY_SUBJECT.items():
        yield from ("", f"## {subject}", "", "| Variable | Type | Default | Set for | Meaning | Example |")
        yield "| --- " * 6 + "|"
        yield from (_row(each, shown[PREFIX + each.name]) for each in variables)


def generated() -> dict[Path, str]:
    return {
        ROOT / "roles/observe/meta/argument_specs.yml": argument_spec(),
        ROOT / "docs/variables.md": "".join(f"{line}\n" for line in _page()),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
