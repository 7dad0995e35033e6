"""Private to slipway.kube. User-data as a cloud-config. Pure."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator

from .actions import File, Plan
from .encoding import encode
from .shell import link_commands, unit_commands

# write_files would write through a link, make folders by the umask, and set the mode only after the content.
# bootcmd runs before it, but at every boot: hence the test for write_files' own mark.
_PREPARE = (
    "[ -e /var/lib/cloud/instance/sem/config_write_files ] || for path in {paths}; do "
    '[ -f "$path" ] && [ ! -L "$path" ] || install -DTm600 /dev/null "$path"; done'
)
_SHORT_ESCAPES = {"\n": r"\n", "\t": r"\t", '"': r"\"", "\\": r"\\"}


def render(plan: Plan) -> str:
    prepare = [_PREPARE.format(paths=shlex.join(file.path for file in plan.files))] if plan.files else []
    # write_files takes mode 0 for none, and changes the owner last, which clears the setuid and setgid bits.
    special = [file for file in plan.files if file.mode & 0o6000 or not file.mode]
    modes = [f"chmod {file.mode:04o} {shlex.quote(file.path)}" for file in special]
    commands = ["set -e; umask 022", *modes, *link_commands(plan, shlex.quote), *unit_commands(plan)]
    sections = {
        "bootcmd": [f'- "{_escape(command)}"' for command in prepare],
        "write_files": [line for file in plan.files for line in _entry(file)],
        "runcmd": [f'- "{_escape(command)}"' for command in commands],
    }
    body = [line for name, lines in sections.items() if lines for line in (f"{name}:", *lines)]
    return "\n".join(["#cloud-config", *body, ""])


def _entry(file: File) -> Iterator[str]:
    encoding, content = encode(file, _escape)
    yield f'- path: "{_escape(file.path)}"'
    yield f'  permissions: "{file.mode:04o}"'
    if encoding != "text":
        yield f"  encoding: {encoding}"
    yield f'  content: "{content}"'


def _escape(text: str) -> str:
    """For YAML's double quotes. JSON's escapes will not do: YAML does not join surrogate pairs."""

    def escaped(match: re.Match[str]) -> str:
        code = ord(match[0])
        return _SHORT_ESCAPES.get(match[0]) or (f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}")

    return re.sub(r"[^ !#-\[\]-~]", escaped, text)
