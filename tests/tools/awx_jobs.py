"""Runs the job templates of extensions/awx as AWX does: through ansible-runner's transmit, worker and process.

The worker has no terminal, an empty home folder, and no sight of the collection in .venv. There is no container.
"""

from __future__ import annotations

import json
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any

import yaml
from jinja2.sandbox import ImmutableSandboxedEnvironment
from lab_client import ROOT, Run

Json = dict[str, Any]
IMPORT_FILE = ROOT / "extensions/awx/slipway.yml"
IMPORTED: Json = yaml.safe_load(IMPORT_FILE.read_text())
TEMPLATES: dict[str, Json] = {each["name"]: each for each in IMPORTED["job_templates"]}
_NOTHING: Mapping[str, Any] = MappingProxyType({})


@dataclass(repr=False)
class Job(Run):
    artifacts: Json


def bare_environment(home: Path) -> dict[str, str]:
    return {
        "HOME": str(home),
        "PATH": f"{ROOT}/.venv/bin:/usr/local/bin:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "ANSIBLE_NOCOLOR": "1",
        "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": "false",
    }


def _run(*argv: str | Path, folder: Path) -> str:
    environment = bare_environment(folder)
    result = subprocess.run(argv, cwd=folder, env=environment, input="", capture_output=True, text=True, check=False)
    if result.returncode:
        raise RuntimeError(f"{argv} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def repository(folder: Path) -> Path:
    """The working tree as a repository with the tag `release`. It is a project as it stands."""
    project = folder / "repository"
    listed = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "-z"]
    for name in filter(None, subprocess.check_output(listed, cwd=ROOT, text=True).split("\0")):
        if (ROOT / name).exists():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, project / name, follow_symlinks=False)
    for command in ("init", "add -A", "-c user.name=test -c user.email=test@test commit -m all", "tag release"):
        _run("git", *command.split(), folder=project)
    return project


def pinning_project(folder: Path, source: Path) -> Path:
    """A user's project as docs/awx.md describes it, after AWX has synced it."""
    project = folder / "project"
    (project / "playbooks").mkdir(parents=True)
    for path in (Path(each["playbook"]) for each in TEMPLATES.values()):
        (project / path).write_text(f"- import_playbook: slipway.kube.{path.stem}\n")
    (project / "collections").mkdir()
    pin = {"collections": [{"name": source.as_uri(), "type": "git", "version": "release"}]}
    (requirements := project / "collections/requirements.yml").write_text(yaml.safe_dump(pin))
    _run("ansible-galaxy", "collection", "install", "-r", requirements, "-p", _cache(project), folder=folder)
    return project


def _cache(project: Path) -> Path:
    return project.with_name(f"{project.name}.requirements")


def launch(
    project: Path,
    name: str,
    inventory: Json,
    answers: Mapping[str, str] = _NOTHING,
    *,
    credentials: Mapping[str, Json] = _NOTHING,
    passed: Mapping[str, Any] = _NOTHING,
    limit: str = "",
    check: bool = False,
    prefix: Sequence[str] = (),
) -> Job:
    """Launches the job template `name`, with `inventory` in the form of an inventory file.

    `credentials` has the inputs by credential type. `passed` is what a workflow adds: earlier jobs' artifacts, and its
    own variables. `prefix` goes before the worker's command, as in [LAB, "run", "--"].
    """
    template, began = TEMPLATES[name], time.monotonic()
    if unasked := answers.keys() - {each["variable"] for each in template["related"]["survey_spec"]["spec"]}:
        raise ValueError(f"The survey of {name} does not ask for {unasked}.")
    with tempfile.TemporaryDirectory(prefix="awx-") as scratch:
        sent, worker, home, back = (Path(scratch, each) for each in ("sent", "runner", "home", "back"))
        for folder in (sent / "env", sent / "inventory", sent / "cp", home, back):
            folder.mkdir(parents=True)
        shutil.copytree(project, sent / "project", symlinks=True, ignore=shutil.ignore_patterns(".git"))
        if _cache(project).exists():
            shutil.copytree(_cache(project), sent / "requirements_collections", symlinks=True)
        _write_inventory(inventory, sent / "inventory/hosts", Path(scratch))
        environment, injected = _inject(credentials, sent, worker)
        environment["ANSIBLE_COLLECTIONS_PATH"] = str(worker / "requirements_collections")
        environment["ANSIBLE_SSH_CONTROL_PATH_DIR"] = str(worker / "cp")
        variables = {**injected, **answers, **passed, "awx_job_id": 7, "awx_job_template_name": name}
        options = ["-u", "root", f"--forks={template['forks']}", *["--check"] * check, *["-l", limit] * bool(limit)]
        (sent / "env/envvars").write_text(json.dumps(environment))
        (sent / "env/extravars").write_text(yaml.dump(variables, Dumper=_Unsafe))
        (sent / "env/cmdline").write_text(shlex.join(options))

        runner = ["env", "-i", *map("=".join, bare_environment(home).items()), "ansible-runner"]
        stream = _pipe([*runner, "transmit", str(sent), "-p", template["playbook"]], b"")
        stream = _pipe([*prefix, *runner, "worker", "--private-data-dir", str(worker)], stream)
        output = _pipe([*runner, "process", str(back)], stream).decode()
        events = [json.loads(path.read_text()) for path in back.glob("artifacts/**/job_events/*.json")]
        stats = [each["event_data"] for each in events if each["event"] == "playbook_on_stats"]
        status = int(next(back.glob("artifacts/**/rc")).read_text())
    return Job(status, output, time.monotonic() - began, stats[0].get("artifact_data", {}) if stats else {})


def _pipe(argv: Sequence[str], stream: bytes) -> bytes:
    result = subprocess.run(argv, input=stream, capture_output=True, start_new_session=True, check=False)
    if not result.stdout:
        raise RuntimeError(f"{argv} failed:\n{result.stderr.decode()}")
    return result.stdout


def _write_inventory(inventory: Json, script: Path, scratch: Path) -> None:
    """AWX imports an inventory with ansible-inventory, and hands it to a job as a script."""
    (scratch / "inventory.json").write_text(json.dumps(inventory))
    listed = _run("ansible-inventory", "-i", "inventory.json", "--list", "--export", folder=scratch)
    script.write_text(f"#!/usr/bin/env python3\nprint({listed!r})\n")
    script.chmod(0o700)


def _inject(credentials: Mapping[str, Json], sent: Path, worker: Path) -> tuple[Json, Json]:
    """The environment and the extra vars, by the credential types' own injectors."""
    made: dict[str, Json] = {"env": {}, "extra_vars": {}}
    render = ImmutableSandboxedEnvironment().from_string
    for number, (name, inputs) in enumerate(credentials.items()):
        injectors = next(each["injectors"] for each in IMPORTED["credential_types"] if each["name"] == name)
        path = f"env/credential{number}"
        if "file" in injectors:
            (sent / path).write_text(render(injectors["file"]["template"]).render(inputs))
            (sent / path).chmod(0o600)
        for kind, values in made.items():
            for key, text in injectors.get(kind, {}).items():
                values[key] = render(text).render(inputs, tower={"filename": worker / path})
    return made["env"], made["extra_vars"]


class _Unsafe(yaml.SafeDumper):
    """AWX marks every string of a launch's variables so."""


_Unsafe.add_representer(str, lambda dumper, text: dumper.represent_scalar("!unsafe", text))
