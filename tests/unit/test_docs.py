"""Every example in the manual is run or checked. CONTRIBUTING.md says which. A script stands in for ssh."""

from __future__ import annotations

import ast
import functools
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
import tomllib
import yaml
from ansible.parsing.dataloader import DataLoader
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._jobs import status
from ansible_collections.slipway.kube.plugins.module_utils._report.metrics import METRICS
from ansible_collections.slipway.kube.plugins.module_utils._report.outcomes import OUTCOMES
from ansible_collections.slipway.kube.plugins.module_utils._rosa import objects
from ansible_collections.slipway.kube.plugins.module_utils._settings import variables as table
from ansible_collections.slipway.kube.plugins.module_utils._settings.pools import as_pools
from ansible_collections.slipway.kube.plugins.module_utils._settings.reading import read_settings
from ansible_collections.slipway.kube.plugins.module_utils._settings.variables import PREFIX
from ansible_collections.slipway.kube.plugins.plugin_utils._input.autonode_settings import VARIABLES, AutoNodeInputs
from ansible_collections.slipway.kube.plugins.plugin_utils._input.files import Inputs
from jinja2 import StrictUndefined
from jinja2.nativetypes import NativeEnvironment
from markdown_it import MarkdownIt
from slipway_lab import cli as lab

pytestmark = pytest.mark.playbook

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


PLAYBOOKS = {path.stem for path in ROOT.glob("playbooks/[!_]*.yml")}
# What a task file is given, and the labels of the metrics.
OTHER_NAMES = {"slipway_node", "slipway_batch", "slipway_power", "slipway_job"}
OTHER_PROGRAMS = {".", "awx", "export", "kubectl", "mkdir", "printf", "python3"}


class Block(NamedTuple):
    place: str
    language: str
    text: str


@functools.cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def inline(page, *kinds):
    return [child for token in tokens(page) for child in token.children or () if child.type in kinds]


BLOCKS = [
    Block(f"{page.name}:{token.map[0] + 1}", token.info, token.content)
    for page in PAGES
    for token in tokens(page)
    if token.type in ("fence", "code_block")
]


def example(page, words):
    return next(block.text for block in BLOCKS if block.place.startswith(page) and words in block.text)


class Desk:
    """A user's working folder, with the files that the examples name."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "ssh").write_text("#!/bin/sh\necho No route to host >&2; exit 255\n")
        (folder / "ssh").chmod(0o755)
        for name in ("monitoring.yaml", "worker.yaml"):
            (folder / name).write_text(example("os-config.md", "kind: OperatingSystemConfig"))
        (folder / "pools.yml").write_text(example("autonode.md", "kind: NodePool"))
        (folder / "inventory.yml").write_text(example("fleets.md", "kube_control_plane"))
        (folder / "slipway.yml").symlink_to(ROOT / "extensions/awx/slipway.yml")
        self.environment = {
            "PATH": f"{Path(sys.executable).parent}:{os.defpath}",
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "ANSIBLE_SSH_EXECUTABLE": str(folder / "ssh"),
        }

    def run(self, script, expected=0, cwd=None):
        result = subprocess.run(
            ["bash", "-ec", script],
            cwd=cwd or self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == expected, result.stdout + result.stderr
        return result.stdout


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Desk(tmp_path)


def rendered(value):
    if isinstance(value, dict):
        return {key: rendered(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(rendered, value))
    if isinstance(value, str) and "{{" in value:
        return NativeEnvironment(undefined=StrictUndefined).from_string(value).render(vault_password="secret")
    return value


def check_variables(variables, host="host"):
    given = rendered({name: value for name, value in variables.items() if name.startswith(PREFIX)})
    settings, problems = read_settings(given, host)
    assert not problems
    inputs = Inputs(DataLoader(), {})
    for key in inputs.validators:
        list(inputs.documents(key, getattr(settings, key) or [], None))
    if settings.autonode:
        AutoNodeInputs(DataLoader(), {}).settings({name: given.get(name) for name in VARIABLES}, host, None)


def check_inventory(text, desk):
    (desk.folder / "example.yml").write_text(text)
    listed = json.loads(desk.run("ANSIBLE_INVENTORY_UNPARSED_FAILED=1 ansible-inventory -i example.yml --list"))
    hosts = listed["_meta"]["hostvars"] or {"host": yaml.safe_load(text)["all"]["vars"]}
    for host, variables in hosts.items():
        check_variables(variables, host)


def run_tasks(tasks, desk):
    for task in tasks:
        (module,) = task.keys() & {"slipway.kube.osc", "slipway.kube.osc_render"}
        if module == "slipway.kube.osc":
            (root := desk.folder / "root").mkdir(exist_ok=True)
            task[module]["root"], task["become"] = str(root), False
    (desk.folder / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    desk.run("ansible-playbook play.yml")


def plugin_options(path):
    source = ast.parse((ROOT / "plugins" / path).read_text())
    text = next(each.value.value for each in source.body if ast.unparse(each).startswith("DOCUMENTATION"))
    return {
        *yaml.safe_load(text)["options"],
        *(("kubeconfig", "context") if "slipway.kube._connection" in text else ()),
    }


def check_alerts(rules):
    for rule in rules:
        assert set(re.findall(r"slipway_(\w+)\{", rule["expr"])) <= set(METRICS)
        for label, values in re.findall(r'(\w+)=~?"(.*?)"', rule["expr"]):
            assert set(values.split("|")) <= {"outcome": set(OUTCOMES), "slipway_job": PLAYBOOKS}[label]


def check_yaml(text, desk):
    documents = list(yaml.safe_load_all(text))
    first = documents[0]
    keys = set(first[0] if isinstance(first, list) else first)
    if keys & {"all", "kube_clusters"}:
        check_inventory(text, desk)
    elif all(key.startswith(PREFIX) for key in keys):
        check_variables(first)
    elif any(key.startswith("slipway.kube.") for key in keys):
        run_tasks(first, desk)
    elif "tasks" in keys:
        for name, options in (
            pair for task in first[0]["tasks"] for pair in task.items() if "slipway.kube." in pair[0]
        ):
            assert options.keys() <= plugin_options(f"modules/{name.rpartition('.')[2]}.py")
    elif "ansible.builtin.import_playbook" in keys:
        # The rest needs a cluster, so test_settings.py runs such a playbook.
        assert first[0]["ansible.builtin.import_playbook"].removeprefix("slipway.kube.") in PLAYBOOKS
    elif "provider" in keys:
        as_pools(first, "slipway_machine_pools")
    elif "alert" in keys:
        check_alerts(first)
    elif "plugin" in keys:
        assert first["plugin"] == "slipway.kube.nodes"
        assert keys <= plugin_options("inventory/nodes.py") | {"compose", "groups", "keyed_groups"}
    elif "spec" in keys and first.get("apiVersion", "").startswith("karpenter"):
        list(AutoNodeInputs(DataLoader(), {}).documents("autonode.manifests", [text], None))
        assert not list(objects.problems_together(documents, ()))
    elif "spec" in keys:
        check_variables({"slipway_health_checks" if "HealthCheck" in text else "slipway_os_configs": documents})
    elif keys not in ({"collections"}, {"receivers"}):
        pytest.fail("No rule covers this YAML.")


@functools.cache
def usage(*command):
    program = Path(sys.executable).with_name(command[0])
    result = subprocess.run(
        [program, *command[1:], "--help"], stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True
    )
    return set(re.findall(r"(?<![\w-])--?[\w-]+", result.stdout))


def values_of(option, words):
    return [value for name, value in zip(words, words[1:]) if name == option]


def assignments(text):
    return json.loads(text) if text.startswith("{") else dict(word.split("=", 1) for word in shlex.split(text))


def check_ansible(words):
    program = words[0]
    depth = {"ansible-galaxy": 3, "ansible-builder": 2, "ansible-vault": 2}.get(program, 1)
    if flags := {word.partition("=")[0] for word in words if word.startswith("-")}:
        assert flags <= usage(*words[:depth])
    kind = next(iter(values_of("-t", words)), "module") if program == "ansible-doc" else "module"
    place = {
        "ansible-playbook": "playbooks/{}.yml",
        "ansible-rulebook": "extensions/eda/rulebooks/{}.yml",
    }.get(program) or {"module": "plugins/modules/{}.py", "role": "roles/{}"}.get(kind, f"plugins/{kind}/{{}}.py")
    names = [word.removeprefix("slipway.kube.") for word in words if word.startswith("slipway.kube.")]
    assert names or depth > 1 or "ansible.builtin.fetch" in words, "It names nothing of the collection's."
    assert all((ROOT / place.format(name)).exists() for name in names)
    for text in values_of("-e", words):
        given = assignments(text)
        check_variables(given)
        assert all(name.startswith(PREFIX) or any("{{ " + name in each.text for each in BLOCKS) for name in given)
    for text in values_of("-a", words) if names else ():
        assert assignments(text).keys() <= plugin_options(f"modules/{names[0]}.py")


def check_script(words):
    source = (ROOT / words[0]).read_text()
    assert all(f'"{word}"' in source for word in words if word.startswith("--"))


def check_command(words):
    words = list(itertools.dropwhile(re.compile(r"\w+=").match, words))
    program = words[0].removeprefix(".venv/bin/") if words else "export"
    for word in words:
        if re.match(r"(tests|examples|extensions)/", word):
            assert (ROOT / word).exists()
    if program.startswith("ansible"):
        check_ansible([program, *words[1:]])
    elif program == "make":
        makefile = (ROOT / "Makefile").read_text()
        for word in words[1:]:
            name, is_variable, _value = word.partition("=")
            assert f"$({name})" in makefile if is_variable else f"\n{name}:" in makefile, f"The Makefile has no {name}."
    elif program in ("lab", "tests/lab/lab"):
        if (options := lab.parse(words[1:])).action == "run":
            check_command(options.command)
    elif program == "python":
        check_script(words[1:])
    elif program.startswith("tests/"):
        assert os.access(ROOT / program, os.X_OK)
        check_script(words)
    elif program.startswith("extensions/"):
        assert os.access(ROOT / program, os.X_OK)
    elif program == "pip":
        assert all((ROOT / name).exists() for name in values_of("-r", words))
    elif program not in {*OTHER_PROGRAMS, "cp", "mv", "pytest"}:
        pytest.fail(f"No rule covers {program}.")


def commands(script):
    """The words of each simple command, those in `$(...)` too."""
    inner = re.compile(r"\$\(([^()]*)\)")
    for text in (*inner.findall(script), inner.sub("output", script)):
        lexer = shlex.shlex(
            re.sub(r"(?m)(^| )#.*", "", text).replace("\\\n", ""), posix=True, punctuation_chars="&|;\n"
        )
        lexer.whitespace, lexer.whitespace_split = " ", True
        for is_separator, words in itertools.groupby(lexer, lambda word: not word.strip("&|;\n")):
            if not is_separator:
                yield list(words)


def check_shell(text, desk):
    desk.run(f"bash -nc {shlex.quote(text)}")
    if "import_playbook" in text:
        desk.run(text)
        written = {path.stem: yaml.safe_load(path.read_text()) for path in desk.folder.glob("playbooks/*")}
        assert written == {name: [{"import_playbook": f"slipway.kube.{name}"}] for name in PLAYBOOKS}
        return
    for words in commands(text):
        check_command(words)


def check_output(text, desk):
    assert tuple(re.split(r"  +", text.splitlines()[0])) == status._HEADINGS


def check_session(text, desk):
    """The commands are checked. What follows each is a real run's output, cut short."""
    typed = [line.removeprefix("$ ") for line in text.splitlines() if line.startswith("$ ")]
    assert typed
    check_shell("\n".join(typed), desk)


def check_python(text, _desk):
    assert any(text.strip() in path.read_text() for path in ROOT.glob("plugins/**/*.py"))


def check_layers(text, _desk):
    contract = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"][0]
    assert re.findall(r"(?m)^_\w+", text) == re.findall(r"\w+", " ".join(contract["layers"]))


def check_block(block, desk):
    rules = {
        "yaml": check_yaml,
        "sh": check_shell,
        "text": check_output,
        "console": check_session,
        "python": check_python,
        "layers": check_layers,
    }
    if block.language not in rules:
        pytest.fail(f"No rule covers a block of {block.language or 'no language'}.")
    rules[block.language](block.text, desk)


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: block.place)
def test_example(block, desk):
    check_block(block, desk)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("toml", "a = 1"),
        ("python", "class AwaitNothing(ApiStep):"),
        ("layers", "_base\n_model"),
        ("yaml", "a: 1"),
        ("yaml", "slipway_version: latest"),
        ("yaml", "slipway_gates: [{kind: Pod}]"),
        ("yaml", "spec: {files: [{path: relative}]}"),
        ("yaml", "- {name: web, size: 1, provider: cloud, surge: 1}"),
        ("yaml", "- {alert: Late, expr: 'slipway_run_late{} > 1'}"),
        ("sh", "helm list"),
        ("sh", "make unit && make units"),
        ("sh", "lab up --masters 3"),
        ("sh", "lab run -- ansible-playbook slipway.kube.install"),
        ("sh", "ansible-playbook slipway.kube.plan --dry-run"),
        ("sh", "ansible-playbook slipway.kube.plan -e slipway_max_unavailable=0"),
        ("sh", "ansible-playbook slipway.kube.plan -e version=1.34.3"),
        ("sh", "ansible localhost -m slipway.kube.plan_info -a target=1.34.3"),
    ],
)
def test_a_wrong_example_fails(language, text, desk):
    with pytest.raises((AssertionError, SlipwayError, SystemExit, pytest.fail.Exception)):
        check_block(Block("", language, text), desk)


def test_the_readme_leads_as_far_as_the_hosts(desk):
    """The environment of the tests stands in for the one that the first lines make."""
    steps = list(map(shlex.join, commands(example("README.md", "ansible-galaxy"))))
    install, copy, play = (next(s for s in steps if s.startswith(word)) for word in ("ansible-g", "cp", "ansible-p"))
    desk.environment["ANSIBLE_COLLECTIONS_SCAN_SYS_PATH"] = "false"
    (desk.folder / "examples").symlink_to(ROOT / "examples")
    desk.run(install, cwd=ROOT)
    output = desk.run(f"{copy}; {play}", expected=2)
    blockers = re.findall(r"^- (.*)", output, re.M)
    assert blockers and all("No route to host" in blocker for blocker in blockers), output


def test_plan_info_plans_from_a_file(desk, serve):
    def node(name, labels):
        state = {"nodeInfo": {"kubeletVersion": "v1.32.3"}, "conditions": [{"type": "Ready", "status": "True"}]}
        return {"kind": "Node", "metadata": {"name": name, "labels": labels}, "status": state}

    nodes = [node("cp1", {"node-role.kubernetes.io/control-plane": ""}), node("w1", {})]
    (desk.folder / "cluster.json").write_text(json.dumps({"kind": "List", "items": nodes}))
    *words, text = list(commands(example("planning.md", "cluster.json")))[-1]
    given = {**json.loads(text), "release_url": serve(lambda *request: (404, {}))}
    result = json.loads(desk.run(shlex.join([*words, json.dumps(given)])).partition("=>")[2])
    assert (result["blockers"], result["steps"][-1]["version"]) == ([], given["version"])


def test_awx_workflow_writes_the_file_to_import(desk):
    generate, load = commands(example("awx.md", "slipway.kube.awx_workflow"))
    desk.run(shlex.join(generate))
    assert (desk.folder / load[-1]).is_file()


def anchors(page):
    titles = (title.content for token, title in zip(tokens(page), tokens(page)[1:]) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    for token in inline(page, "link_open", "image"):
        path, _separator, anchor = (token.attrs.get("href") or token.attrs["src"]).partition("#")
        if "://" not in path:
            yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    assert not [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_what_the_text_names_exists(page):
    known = {*table.VARIABLES, *OTHER_NAMES, *(PREFIX + name for name in METRICS)}
    assert {name.partition("__")[0] for name in re.findall(r"\bslipway_\w+", page.read_text())} <= known
    for text in (token.content for token in inline(page, "code_inline")):
        if re.match(r"make |lab |ansible-(doc|playbook|builder) \S+ |ansible-doc |\.venv/bin/\w+ ", text):
            check_command(shlex.split(text))
        elif re.fullmatch(r"(-e )?slipway_\w+=\S+", text):
            check_variables(assignments(text.removeprefix("-e ")))
        elif re.fullmatch(r"test_\w+\.py", text):
            assert (ROOT / "tests/integration" / text).exists()
        elif re.fullmatch(
            r"(tests/(?!output)|(plugins|playbooks|roles|examples|extensions|changelogs)/)[\w./-]+", text
        ):
            assert (ROOT / text).exists()


def test_the_readme_leads_to_every_page_and_to_a_guide_for_every_playbook():
    assert set(PAGES[1:]) <= {path for path, _anchor in links(PAGES[0])}
    guides = {
        name: guide
        for names, guide in re.findall(r"^\| (`.*`) \| \[.*?\]\((.*?)\)", PAGES[0].read_text(), re.M)
        for name in re.findall(r"\w+", names)
    }
    assert guides.keys() == PLAYBOOKS
    assert not [name for name, guide in guides.items() if not re.search(rf"[`.]{name}\b", (ROOT / guide).read_text())]
