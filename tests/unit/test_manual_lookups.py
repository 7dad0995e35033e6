"""The manual's two pages for look-up agree with the code: the variables' examples, and the quoted messages."""

from __future__ import annotations

import ast
import functools
import re
from pathlib import Path

import pytest
import yaml
from ansible.parsing.dataloader import DataLoader
from ansible_collections.slipway.kube.plugins.module_utils._settings.reading import read_settings
from ansible_collections.slipway.kube.plugins.module_utils._settings.variables import VARIABLES
from ansible_collections.slipway.kube.plugins.plugin_utils._input.files import Inputs
from jinja2 import Environment, StrictUndefined
from variables import examples, link_in

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = examples()
FILES = {
    "Corefile": ".:53 {\n    forward . /etc/resolv.conf\n}\n",
    "backup.pub": "age1zvkyg2lqzraa2lnjvqej32nkuu0ues2s82hzrye869xeexvn73equnujwj",
}
# The secret key is the byte 0x42, 32 times.
VAULT = {
    "vault_passphrase": "secret",
    "vault_password": "secret",
    "vault_age_key": "AGE-SECRET-KEY-1GFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPQ4EGAEX",
}
# Stands for what a message fills in. No quotation can span it.
GAP = "\0"


def rendered(value):
    if isinstance(value, dict):
        return {key: rendered(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(rendered, value))
    if isinstance(value, str):
        template = Environment(undefined=StrictUndefined).from_string(value)
        return template.render(VAULT, lookup=lambda _plugin, path: FILES[path])
    return value


def nested(value):
    yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from nested(item)


def yaml_at(link):
    """A whole YAML file, or the blocks in a page's section. Without an anchor, those above the first section."""
    path, _separator, anchor = link.partition("#")
    text = (ROOT / "docs" / path).read_text()
    if not path.endswith(".md"):
        return [text]
    top, *rest = re.split(r"(?m)^##+ (.*)\n", text)
    anchors = (re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in rest[::2])
    return re.findall(r"(?ms)^```yaml\n(.*?)^```", {"": top, **dict(zip(anchors, rest[1::2]))}[anchor])


def example_of(name):
    if not (link := link_in(EXAMPLES[name])):
        return yaml.safe_load(EXAMPLES[name])
    documents = [document for text in yaml_at(link) for document in yaml.safe_load_all(text)]
    values = [each[name] for each in nested(documents) if isinstance(each, dict) and name in each]
    assert values, f"{link} does not show {name}."
    return values[0]


def test_every_variable_has_an_example():
    assert EXAMPLES.keys() == VARIABLES.keys()


# Only a fencing task may set this one, so the reader refuses it.
@pytest.mark.parametrize("name", sorted(EXAMPLES.keys() - {"slipway_host_is_off"}))
def test_the_collection_accepts_the_example(name):
    settings, problems = read_settings({name: rendered(example_of(name))}, "host")
    assert not problems
    assert settings != read_settings({}, "host")[0] or name == "slipway_results", "It only repeats the default."
    if (key := VARIABLES[name].name) in Inputs.validators:
        inline = [each for each in getattr(settings, key) if not isinstance(each, str)]
        list(Inputs(DataLoader(), {}).documents(key, inline, None))


def test_the_fencing_example_sets_its_fact():
    assert example_of("slipway_host_is_off")


def python_texts(source):
    """The parser has joined adjacent literals. Docstrings and a plugin's documentation are no messages."""
    tree = ast.parse(source)
    skipped = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) or (
            isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in ("DOCUMENTATION", "EXAMPLES", "RETURN")
        ):
            skipped.add(node.value)
        elif isinstance(node, ast.JoinedStr):
            skipped.update(node.values)
            yield "".join(part.value if isinstance(part, ast.Constant) else GAP for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
            yield node.value


def task_texts(source):
    for each in nested(yaml.safe_load(source)):
        for key in each.keys() & {"msg", "fail_msg"} if isinstance(each, dict) else ():
            yield str(each[key])


@functools.cache
def messages():
    # The table of variables holds descriptions, and playbooks/collections leads back to the top.
    code = set(ROOT.glob("plugins/**/*.py")) - {ROOT / "plugins/module_utils/_settings/variables.py"}
    tasks = (
        path for folder in ("roles/*/tasks", "playbooks", "playbooks/tasks") for path in ROOT.glob(f"{folder}/*.yml")
    )
    return [
        *(text for path in code for text in python_texts(path.read_text())),
        *(text for path in tasks for text in task_texts(path.read_text())),
    ]


def occurs(quotation, texts):
    """Fragments with an ellipsis between them must be in one message, in that order."""
    pattern = re.compile(".*".join(map(re.escape, re.findall(r"`(.+?)`", quotation))), re.S)
    return any(map(pattern.search, texts))


ROWS = [
    line.removeprefix("| ").removesuffix(" |").split(" | ")
    for line in (ROOT / "docs/troubleshooting.md").read_text().splitlines()
    if line.startswith("|") and not line.startswith(("| Message |", "| --- |"))
]


def test_each_row_has_a_message_of_its_own_a_meaning_and_a_remedy():
    assert ROWS
    assert not [
        row for row in ROWS if len(row) != 3 or not all(row) or not re.fullmatch(r"`[^`]+`( … `[^`]+`)*", row[0])
    ]
    assert len({row[0] for row in ROWS}) == len(ROWS)


@pytest.mark.parametrize("quotation", [row[0] for row in ROWS])
def test_the_quoted_message_is_in_the_source(quotation):
    assert occurs(quotation, messages()), "Quote the message as it is now in docs/troubleshooting.md."


@pytest.mark.parametrize(
    ("quotation", "expected"),
    [
        ("`is locked by`", True),
        ("`Cluster` … `is locked`", True),
        ("`is locked` … `Cluster`", False),
        ("`Cluster is locked`", False),
        ("`A docstring`", False),
        ("`A comment`", False),
        ("`The options`", False),
    ],
)
def test_only_the_words_of_a_message_count(quotation, expected):
    source = (
        '''"""A docstring."""\nDOCUMENTATION = "The options"\nfail(f"Cluster {name} is " "locked by")  # A comment'''
    )
    assert occurs(quotation, list(python_texts(source))) is expected
