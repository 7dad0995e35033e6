"""The faults of a campaign. Each lasts as long as its `with` block."""

from __future__ import annotations

import contextlib
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from lab_client import kill, lab, sh

# The machine's disk cannot be filled, so these folders get a layer that has no room for a byte or a name.
_FOLDERS = "/opt /etc/kubernetes /etc/slipway /var/lib/slipway /var/lib/dpkg"
_FILL = f"""
mkdir -p /run/full; mount -t tmpfs -o size=4k,nr_inodes=64 full /run/full
for folder in {_FOLDERS}; do
  [ -d $folder ] || continue
  layer=/run/full/$(echo $folder | tr / -); mkdir $layer $layer.work
  mount -t overlay -o lowerdir=$folder,upperdir=$layer,workdir=$layer.work full $folder
done
head -c 8k /dev/zero >/run/full/0 || true; seq -f /run/full/%g 64 | xargs touch || true
if touch /opt/room; then exit 1; fi
"""
_FREE = f"for folder in {_FOLDERS} /run/full; do umount --lazy $folder || true; done"

Run = subprocess.Popen[str]


@contextlib.contextmanager
def _controller(run: Run, victim: str) -> Iterator[None]:
    kill(run)
    yield


@contextlib.contextmanager
def _power(run: Run, victim: str) -> Iterator[None]:
    lab("power", "off", victim)
    yield
    # The job may have deleted the machine.
    lab("power", "on", victim, check=False)


@contextlib.contextmanager
def _partition(run: Run, victim: str) -> Iterator[None]:
    lab("partition", victim)
    yield
    lab("heal", victim, check=False)


@contextlib.contextmanager
def _disk(run: Run, victim: str) -> Iterator[None]:
    sh(victim, _FILL)
    yield
    sh(victim, _FREE, check=False)


@contextlib.contextmanager
def _mirror(run: Run, victim: str) -> Iterator[None]:
    (mark := Path(lab("mirror-dir")) / "broken").touch()
    yield
    mark.unlink()


FAULTS: dict[str, Callable[[Run, str], contextlib.AbstractContextManager[None]]] = {
    "kill": _controller,
    "power": _power,
    "partition": _partition,
    "disk": _disk,
    "mirror": _mirror,
}
ON_A_HOST = ("power", "partition", "disk")
