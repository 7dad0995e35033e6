"""Private to slipway.kube. Runs programs on a host."""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
from collections.abc import Mapping, Sequence

from .._base.errors import SlipwayError

# sudo's secure_path leaves out /usr/local on the RHEL family.
SYSTEM_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")


def _search_path() -> str:
    inherited = os.environ.get("PATH", "").split(os.pathsep)
    return os.pathsep.join(dict.fromkeys(folder for folder in (*SYSTEM_PATH, *inherited) if folder))


def architecture() -> str:
    """As releases and images name the programs that run here."""
    return {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())


def which(name: str) -> str | None:
    return shutil.which(name, path=_search_path())


def run(
    argv: Sequence[str],
    *,
    check: bool = True,
    stdin: str | None = None,
    timeout: float = 120,
    env: Mapping[str, str | None] | None = None,
    cwd: str | None = None,
) -> subprocess.CompletedProcess[str]:
    """Errors name the program and its subcommands, but no option: those may hold tokens. None unsets a variable."""
    environment = {**os.environ, "LC_ALL": "C", "PATH": _search_path(), **(env or {})}
    try:
        result = subprocess.run(
            list(argv),
            input=stdin or "",
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
            env={name: value for name, value in environment.items() if value is not None},
            cwd=cwd,
            check=False,
        )
    except OSError as error:
        raise SlipwayError(f"{argv[0]} cannot be run: {error.strerror}.") from error
    except subprocess.TimeoutExpired as error:
        output = _tail(error.stdout, error.stderr)
        raise SlipwayError(f"`{_title(argv)}` did not finish within {timeout:g} s.{output}") from None
    return succeeded(result) if check else result


def succeeded(result: subprocess.CompletedProcess[str], cause: str = "") -> subprocess.CompletedProcess[str]:
    """A known cause takes the place of the program's own words."""
    if result.returncode:
        output = _tail(result.stdout, result.stderr)
        raise SlipwayError(cause or f"`{_title(result.args)}` failed with status {result.returncode}.{output}")
    return result


def _title(argv: Sequence[str]) -> str:
    words = [argv[0]]
    for word in argv[1:3]:
        if word.startswith("-"):
            break
        words.append(word)
    return " ".join(words)


def _tail(*outputs: str | bytes | None) -> str:
    texts = (output.decode(errors="replace") if isinstance(output, bytes) else output or "" for output in outputs)
    return "".join("\n" + "\n".join(text.strip().splitlines()[-20:])[-4000:] for text in texts if text.strip())
