"""AWX itself, from the checkout that AWX_SOURCE names. It runs in the lab's network, so it reaches nothing else."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import urlencode

from awx_jobs import IMPORT_FILE, Json, repository
from lab_client import LAB, ROOT, eventually, inventory
from slipway_lab import paths

URL = "http://127.0.0.1:8052"
IN_THE_LAB = [str(LAB), "run", "--"]
LOGIN = ["env", f"CONTROLLER_HOST={URL}", "CONTROLLER_USERNAME=admin", "CONTROLLER_PASSWORD=admin"]
_INSTALLED = paths.CACHE / "awx"


class RealAwx:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def text(self, path: str, *options: str) -> str:
        argv = [*IN_THE_LAB, "curl", "-sS", "--fail-with-body", "-u", "admin:admin", *options, f"{URL}/api/v2/{path}"]
        done = subprocess.run(argv, capture_output=True, text=True, check=False)
        if done.returncode:
            raise ConnectionError(f"{path}: {done.stderr}{done.stdout}")
        return done.stdout

    def get(self, path: str) -> Json:
        return json.loads(self.text(path))

    def post(self, path: str, **fields: object) -> Json:
        return json.loads(self.text(path, "--json", json.dumps(fields)) or "{}")

    def all(self, kind: str, **query: object) -> list[Json]:
        return self.get(f"{kind}/?{urlencode({'page_size': 200, 'order_by': 'id', **query})}")["results"]

    def id_of(self, kind: str, name: str) -> int:
        (found,) = self.all(kind, name=name)
        return found["id"]

    def launch(self, kind: str, name: str, **fields: object) -> int:
        return self.post(f"{kind}/{self.id_of(kind, name)}/launch/", **fields)["id"]

    def ended(self, kind: str, number: int) -> Json:
        eventually(lambda: self.get(f"{kind}/{number}/")["finished"], 900)
        return self.get(f"{kind}/{number}/")

    def load(self, file: Path, *environment: str) -> None:
        subprocess.run([*IN_THE_LAB, *LOGIN, *environment, ROOT / "extensions/awx/load.py", file], check=True)

    def edited_file(self) -> Path:
        """As docs/awx.md has the user edit it."""
        text = IMPORT_FILE.read_text().replace("https://git.example.com/slipway.kube.git", "git://127.0.0.1/repository")
        (file := self.folder / "slipway.yml").write_text(text.replace("&revision main", "&revision release"))
        return file

    def add_the_lab(self) -> None:
        """What docs/awx.md has the user make. How to log in is the credential's business."""
        whole = inventory()["all"]
        shared = {name: value for name, value in whole["vars"].items() if not name.startswith("ansible_")}
        owner = self.post("organizations/", name="Default")["id"]
        key = Path(whole["vars"]["ansible_ssh_private_key_file"]).read_text()
        login = {"username": whole["vars"]["ansible_user"], "ssh_key_data": key}
        machine = self.id_of("credential_types", "Machine")
        self.post("credentials/", name="Slipway SSH", organization=owner, credential_type=machine, inputs=login)
        made = self.post("inventories/", name="Slipway", organization=owner, variables=json.dumps(shared))["id"]
        for name, group in whole["children"].items():
            number = self.post("groups/", name=name, inventory=made)["id"]
            for host, variables in group["hosts"].items():
                self.post(f"groups/{number}/hosts/", name=host, variables=json.dumps(variables))

    def has_capacity(self) -> bool:
        with contextlib.suppress(ConnectionError):
            return self.all("instances")[0]["capacity"] > 0
        return False


def install() -> None:
    subprocess.run([ROOT / "tests/awx/install.sh", os.environ["AWX_SOURCE"], _INSTALLED], check=True)


@contextlib.contextmanager
def process(argv: Sequence[str | Path], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("w") as output:
        running = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd=log.parent)
    try:
        yield running
    finally:
        running.kill()
        running.wait()
        print(log.read_text()[-6000:])


@contextlib.contextmanager
def real_awx() -> Iterator[RealAwx]:
    with tempfile.TemporaryDirectory(prefix="awx-") as scratch:
        awx = RealAwx(Path(scratch))
        repository(awx.folder)
        with process([*IN_THE_LAB, ROOT / "tests/awx/serve.sh", _INSTALLED, scratch], awx.folder / "log") as server:
            eventually(lambda: server.poll() is not None or awx.has_capacity(), 900)
            yield awx
