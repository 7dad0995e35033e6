"""Private to slipway.kube. Packs a program for nodes, and all that it imports, into one file that Python runs."""

from __future__ import annotations

import ast
import io
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_SOURCES = Path(__file__).parents[2] / "module_utils"
_MAIN = "import sys\n\nfrom slipway.{} import main\n\nmain(sys.argv[1:])\n"


def bundle(entry: str = "_node/agent/service.py") -> bytes:
    """Uncompressed and undated, so that every controller makes the same bytes."""
    found, pending = set(), [_SOURCES / entry]
    while pending:
        if (path := pending.pop()) not in found:
            found.add(path)
            pending += _imports(path)
    texts = {f"slipway/{path.relative_to(_SOURCES).as_posix()}": path.read_text(encoding="utf-8") for path in found}
    packages = {f"{folder}/__init__.py": "" for name in texts for folder in PurePosixPath(name).parents[:-1]}
    archive, main = io.BytesIO(), _MAIN.format(entry.removesuffix(".py").replace("/", "."))
    with zipfile.ZipFile(archive, "w") as members:
        for name, text in sorted({**texts, **packages, "__main__.py": main}.items()):
            members.writestr(zipfile.ZipInfo(name), text)
    return archive.getvalue()


def _imports(path: Path) -> Iterator[Path]:
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        if isinstance(node, ast.ImportFrom) and node.level:
            target = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            yield from (
                (target / f"{name.name}.py" for name in node.names) if target.is_dir() else [target.with_suffix(".py")]
            )
