"""Machine pools on the lab: their settings, and observations that share no code with the collection."""

from __future__ import annotations

import contextlib
import json
import threading
from collections.abc import Iterator
from typing import Any

from lab_client import ROOT, beside_the_inventory, inventory, kubectl, lab, objects

ENDPOINT = "10.77.0.1:6443"


def pool(name: str, size: int, **more: Any) -> dict[str, Any]:
    return {"name": name, "size": size, "provider": str(ROOT / "tests/lab/provider"), **more}


def without_hosts() -> tuple[str, str]:
    """The options for an inventory that has only the lab's variables."""
    path = beside_the_inventory("hostless.json")
    path.write_text(json.dumps({"all": {"vars": inventory()["all"]["vars"]}}))
    return "-i", str(path)


def machines(name: str) -> list[str]:
    return sorted(each["name"] for each in json.loads(lab("machine", "list", f"kubernetes/{name}")))


def nodes_of(name: str) -> dict[str, Any]:
    return objects("nodes", "-l", f"slipway.kube/pool={name}")


@contextlib.contextmanager
def counting(name: str) -> Iterator[list[tuple[int, int]]]:
    """Afterwards the list holds, for every second or so, how many nodes were in service and how many machines ran."""
    counts: list[tuple[int, int]] = []
    done = threading.Event()

    def count() -> None:
        while not done.wait(1):
            if rows := kubectl("get", "nodes", "--no-headers", "-l", f"slipway.kube/pool={name}", check=False):
                counts.append((sum(row.split()[1] == "Ready" for row in rows.splitlines()), len(machines(name))))

    (thread := threading.Thread(target=count)).start()
    try:
        yield counts
    finally:
        done.set()
        thread.join()
