"""A stand-in for AWX's API: enough for the real `awx import`, and for ansible-rulebook to launch a job.

Its rules were read from AWX's source. It is stricter in one way: it refuses an empty reference, which is what
`awx import` sends for a natural key that it cannot find.
"""

from __future__ import annotations

import contextlib
import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from awxkit.api.pages.api import EXPORTABLE_RESOURCES
from lab_client import ROOT
from loopback import QuietHandler, serving

Json = dict[str, Any]
NODE, WORKFLOW = "workflow_job_template_node", "workflow_job_template"
# Of the fields that AWX takes, those that the collection uses. `awx import` silently drops any other.
FIELDS = {
    "credential_type": "name description kind inputs injectors",
    "execution_environment": "name image",
    "project": "name organization scm_type scm_url scm_branch",
    "job_template": "name project playbook inventory execution_environment extra_vars job_type forks job_slice_count"
    " allow_simultaneous survey_enabled ask_limit_on_launch ask_job_type_on_launch ask_credential_on_launch",
    WORKFLOW: "name organization survey_enabled ask_limit_on_launch ask_variables_on_launch",
    NODE: "identifier unified_job_template limit extra_data",
    "schedule": "name unified_job_template rrule enabled",
}
_REFERENCES = {"organization", "project", "inventory", "execution_environment", "unified_job_template"}
_REFERENCES |= {"credential_type", WORKFLOW}
_BELOW = ("survey_spec", "credentials", "workflow_nodes", "success_nodes", "create_approval_template", "launch")
_ANSWERS = {"text": str, "textarea": str, "password": str, "multiplechoice": str, "multiselect": str, "integer": int}
_PLAYBOOK = re.compile(r"^\s*-?\s*(hosts|(ansible\.builtin\.)?import_playbook):", re.M)


class Invalid(Exception):
    pass


def _require(condition: object, rule: str) -> None:
    if not condition:
        raise Invalid(rule)


def _folder(kind: str) -> str:
    return "inventories" if kind == "inventory" else f"{kind}s"


class AwxServer:
    """It starts with what the manual has the user make. `project` is the checkout whose playbooks it lists."""

    def __init__(self, project: Path) -> None:
        self.url, self.project = "", project
        self.objects: list[Json] = []
        self.launches: list[tuple[str, Json]] = []
        organization = self._add("organization", {"name": "Default"})["id"]
        machine = self._add("credential_type", {"name": "Machine", "kind": "ssh"})["id"]
        self._add("inventory", {"name": "Slipway", "organization": organization})
        self._add("credential", {"name": "Slipway SSH", "organization": organization, "credential_type": machine})

    def all(self, kind: str, **fields: Any) -> list[Json]:
        return [each for each in self.objects if each["type"] == kind and fields.items() <= each.items()]

    def take(self, file: Path) -> subprocess.CompletedProcess[str]:
        argv = [str(ROOT / ".venv/bin/awx"), "--conf.host", self.url, "--conf.token", "any", "import", "-f", "yaml"]
        with file.open() as text:
            return subprocess.run(argv, stdin=text, capture_output=True, text=True, env={}, check=False)

    def answer(self, method: str, path: str, query: dict[str, str], body: Json) -> tuple[int, Json]:
        folder, number, below = [*path.strip("/").split("/")[2:], "", "", ""][:3]
        if not folder:
            names = (*EXPORTABLE_RESOURCES, "system_job_templates")
            top = {name: f"/api/v2/{_folder(name.removesuffix('s'))}/" for name in names}
            return 200, {"available_versions": {"v2": "/api/v2/"}} if path == "/api/" else top
        if folder in ("config", "jobs"):
            return 200, {"version": "24.6.1", "results": [{"id": 1, "status": "successful", "artifacts": {}}]}
        subject = self.objects[int(number)] if number else {}
        kind = "inventory" if folder == "inventories" else folder.removesuffix("s").removeprefix("unified_")
        kind, parent = (NODE, {WORKFLOW: subject["id"]}) if below == "workflow_nodes" else (kind, {})
        if method == "OPTIONS":
            fields = FIELDS.get(kind, "").split()
            return 200, {"actions": {"POST": {n: {"type": "id" if n in _REFERENCES else "string"} for n in fields}}}
        if below and not parent:
            return self._below(method, subject, below, body)
        if method != "GET":
            self._check(kind, body)
            if method == "POST":
                return 201, self._shown(self._add(kind, {**body, **parent}))
            subject.update(body)
        if subject and not parent:
            return 200, self._shown(subject)
        wanted = {key: value for key, value in query.items() if key in ("name", "identifier")}
        return 200, self._page(self.all(kind, **wanted, **parent))

    def _add(self, kind: str, fields: Json) -> Json:
        if kind == "job_template":
            fields = {**fields, "organization": self.objects[fields["project"]]["organization"]}
        unique = {key: fields[key] for key in ("name", "identifier", WORKFLOW) if key in fields}
        _require(not self.all(kind, **unique), f"{unique} exists, so its natural key is wrong")
        self.objects.append({**fields, "id": len(self.objects), "type": kind, "status": "successful"})
        return self.objects[-1]

    def _address(self, subject: Json) -> str:
        return f"/api/v2/{_folder(subject['type'])}/{subject['id']}/"

    def _shown(self, subject: Json) -> Json:
        related = {name: f"{self._address(subject)}{name}/" for name in _BELOW}
        related.update({name: self._address(self.objects[subject[name]]) for name in _REFERENCES & subject.keys()})
        asks = {f"ask_{name}_on_launch": False for name in ("limit", "labels", "inventory", "variables")}
        return {**asks, **subject, "url": self._address(subject), "related": related}

    def _page(self, subjects: list[Json]) -> Json:
        return {"count": len(subjects), "next": None, "previous": None, "results": list(map(self._shown, subjects))}

    def _below(self, method: str, subject: Json, name: str, body: Json) -> tuple[int, Json]:
        if method == "GET":
            return 200, self._page([self.objects[number] for number in subject.get(name, [])])
        if name == "launch":
            self.launches.append((subject["name"], body))
            return 201, {"id": 1, "url": "/api/v2/jobs/1/"}
        if name in ("credentials", "success_nodes"):
            subject.setdefault(name, []).append(body["id"])
            return 204, {}
        if name == "survey_spec":
            _check_survey(body)
        subject[name] = body
        return 200, {}

    def _check(self, kind: str, fields: Json) -> None:
        _require(None not in map(fields.get, _REFERENCES & fields.keys()), f"a reference is empty in {fields}")
        _require(0 < len(fields.get("name") or fields.get("identifier", "")) <= 512, "a name has 1 to 512 characters")
        if kind == "job_template":
            path = self.project / fields["playbook"]
            _require(path.is_file() and _PLAYBOOK.search(path.read_text()), "Playbook not found for project.")
        if "limit" in fields:
            _require(self.objects[fields["unified_job_template"]].get("ask_limit_on_launch"), "limit is not prompted")
        if fields.get("extra_data"):
            prompts = self.objects[fields["unified_job_template"]].get("ask_variables_on_launch")
            _require(prompts, "Variables are not allowed on launch: the survey may not have been imported yet.")
        if kind == "schedule":
            form = r"DTSTART:\d{8}T\d{6}Z RRULE:FREQ=(MINUTELY|HOURLY|DAILY|WEEKLY);INTERVAL=[1-9]\d*"
            _require(re.fullmatch(form, fields["rrule"]), "rrule")
        if kind == "credential_type":
            _require(fields["kind"] in ("cloud", "net"), "a custom credential type is cloud or net")
            known = {field["id"] for field in fields["inputs"]["fields"]} | {"tower.filename"}
            _require(set(re.findall(r"{{ (\S+) }}", json.dumps(fields["injectors"]))) <= known, "an undefined field")


def _check_survey(survey: Json) -> None:
    _require(all(isinstance(survey.get(key), str) for key in ("name", "description")), "name and description")
    _require(isinstance(survey.get("spec"), list) and survey["spec"], "a survey needs a question")
    for question in survey["spec"]:
        _require(all(isinstance(question.get(key), str) for key in ("question_name", "variable")), f"{question}")
        _require(isinstance(question.get("required"), bool) and question.get("type") in _ANSWERS, f"{question}")
        _require("default" not in question or isinstance(question["default"], _ANSWERS[question["type"]]), "default")
        _require("choices" in question or not question["type"].startswith("multi"), "choices")
    _require(len({each["variable"] for each in survey["spec"]}) == len(survey["spec"]), "a variable is asked twice")


@contextlib.contextmanager
def awx_server(project: Path = ROOT) -> Iterator[AwxServer]:
    awx = AwxServer(project)

    class Handler(QuietHandler):
        def respond(self) -> None:
            target, text = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
            try:
                status, body = awx.answer(
                    self.command, target.path, dict(parse_qsl(target.query)), json.loads(text or "{}")
                )
            except Invalid as error:
                status, body = 400, {"error": str(error)}
            self.send_response(status)
            self.send_header("Allow", "GET, POST")
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(b"" if status == 204 else json.dumps(body).encode())

        do_GET = do_OPTIONS = do_POST = do_PUT = respond

    with serving(Handler) as awx.url:
        yield awx
