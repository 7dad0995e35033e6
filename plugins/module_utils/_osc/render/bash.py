"""Private to slipway.kube. User-data as a bash script. Pure."""

from __future__ import annotations

import re

from .actions import Plan
from .encoding import encode
from .shell import link_commands, unit_commands

# Content is only ever an argument of a function or a builtin, so it is in no process list and has no size limit.
# The mode comes after the content, because writing clears the setuid bit.
_HEAD = """\
#!/bin/bash
set -euo pipefail
umask 022
text() { printf %b "$1"; }
b64() { printf %s "$1" | base64 -d; }
gz() { b64 "$1" | gzip -d; }
put() {
mkdir -p "${1%/*}/"
new=$(mktemp "${1%/*}/.slipway-XXXXXX")
"$3" "$4" >"$new"
chmod "$2" "$new"
mv -fT "$new" "$1"
[ ! -e /sys/fs/selinux/enforce ] || restorecon "$1" || :
}"""
_DECODERS = {"text": "text", "b64": "b64", "gz+b64": "gz"}


def render(plan: Plan) -> str:
    lines = [_HEAD]
    for file in plan.files:
        encoding, content = encode(file, _escape)
        lines.append(f"put {_quote(file.path)} {file.mode:04o} {_DECODERS[encoding]} '{content}'")
    return "\n".join([*lines, *link_commands(plan, _quote), *unit_commands(plan), ""])


def _escape(text: str) -> str:
    """For `printf %b '…'` and for `$'…'`, which read these escapes alike."""
    return re.sub(
        r"[^\t\n -&(-\[\]-~]",
        lambda match: r"\\" if match[0] == "\\" else "".join(f"\\x{byte:02x}" for byte in match[0].encode()),
        text,
    )


def _quote(word: str) -> str:
    return word if re.fullmatch(r"[\w/.@+-]+", word, re.ASCII) else f"$'{_escape(word)}'"
