"""A throw-away root with real dnf 4, dnf 5, rpm and apt, in which the hosts' code runs. It has no network.

It is Debian testing, the only release that has dnf 5.
"""

from __future__ import annotations

import json
import shlex
import subprocess
from functools import partial
from pathlib import Path

from lab_client import ROOT
from slipway_lab import cache, debian, machine

_PIECE = "package-managers"
_PACKAGES = ["python3", "dnf", "dnf-plugins-core", "dnf5", "rpm", "createrepo-c", "gpg", "gpg-agent", "apt-utils"]
_ENTER = """\
mount -t overlay overlay -o "lowerdir=$1,upperdir=$2/upper,workdir=$2/work" "$2/root"
mkdir -p "$2/root/source"
mount --bind -o ro "$3" "$2/root/source"
mount -t proc proc "$2/root/proc"
for name in null urandom; do touch "$2/root/dev/$name"; mount --bind "/dev/$name" "$2/root/dev/$name"; done
exec chroot "$2/root" env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root PYTHONPATH=/source bash -ec "$4"
"""
_CALL = """\
import json, os, sys
from module_utils._base.errors import SlipwayError
from module_utils._node.install import package_releases, packages
from module_utils._node.os import package_updates, runtime_packages
from module_utils._system.commands import run
try:
    print(json.dumps({"value": eval(sys.argv[1])}))
except SlipwayError as error:
    print(json.dumps({"error": str(error)}))
"""


class Refusal(Exception):
    pass


class PackageHost:
    def __init__(self, folder: Path) -> None:
        machine.ensure_programs()
        cache.ensure(_PIECE, partial(debian.build_tree, machine.debian_mirror(), "testing", _PACKAGES))
        self._folder = folder
        for name in ("upper", "work", "root"):
            (folder / name).mkdir(exist_ok=True)

    def sh(self, script: str, stdin: str = "") -> str:
        namespaces = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "--propagation=private"]
        arguments: list[str | Path] = [cache.piece(_PIECE), self._folder, ROOT / "plugins", script]
        argv: list[str | Path] = [*namespaces, "sh", "-ec", _ENTER, "sh", *arguments]
        result = subprocess.run(argv, input=stdin, capture_output=True, text=True, check=False)
        if result.returncode:
            raise RuntimeError(f"{script}\n{result.stdout}{result.stderr}")
        return result.stdout.strip()

    def call(self, expression: str, before: str = "") -> object:
        """`before` is a script whose processes live on meanwhile."""
        answer = json.loads(self.sh(f"{before}\npython3 -B - {shlex.quote(expression)}", _CALL).splitlines()[-1])
        if "error" in answer:
            raise Refusal(answer["error"])
        return answer["value"]
