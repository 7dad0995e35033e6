"""Private to slipway.kube. A backup's way through the controller: checked, encrypted or decrypted, and passed on.

Plain text is only ever in files that have no name. Between two tasks, which are two processes, an archive waits in
Ansible's temporary folder, encrypted with a key that only the run's memory has.
"""

from __future__ import annotations

import contextlib
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ansible import constants

from ...module_utils._base.errors import SlipwayError
from ...module_utils._base.json_data import Json
from ...module_utils._model.situation import Situation
from ...module_utils._system import archive
from ...module_utils._system.scratch import erase, unnamed
from . import age


def scratch() -> contextlib.AbstractContextManager[str]:
    return unnamed(constants.DEFAULT_LOCAL_TMP)


class Stash:
    """One cluster's archive, from one task to the next."""

    def __init__(self, cluster: str, key: str) -> None:
        self._path, self._key = f"{constants.DEFAULT_LOCAL_TMP}/slipway-{cluster}.age", key

    def put(self, path: str) -> None:
        with open(path, "rb") as source, archive.private(self._path) as target:
            # The key is random, so slowing down guesses would gain nothing.
            age.encrypt(source, target, self._key, work=1)

    @contextlib.contextmanager
    def opened(self) -> Iterator[str]:
        with decrypted(self._path, self._key, "The controller's copy of the backup") as path:
            yield path


def clear_leftovers() -> None:
    """Ansible's temporary folder outlives a killed run. Earlier releases had plain text there."""
    for path in Path(constants.DEFAULT_LOCAL_TMP).parent.glob("ansible-local-*/slipway-*"):
        run = re.fullmatch(r"ansible-local-(\d{1,7})\w{8}", path.parent.name)
        if path.name.endswith(("-plain", "-sealed")) or (path.suffix == ".age" and run and _has_ended(int(run[1]))):
            erase(str(path))


def _has_ended(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


@contextlib.contextmanager
def encrypted(path: str, passphrase: str | None, recipients: Sequence[bytes] = ()) -> Iterator[str]:
    if not (passphrase or recipients):
        yield path
        return
    with scratch() as result:
        with open(path, "rb") as source, open(result, "wb") as target:
            if passphrase:
                age.encrypt(source, target, passphrase)
            else:
                age.encrypt_to(source, target, recipients)
        yield result


@contextlib.contextmanager
def decrypted(path: str, passphrase: str | None, title: str, identities: Sequence[bytes] = ()) -> Iterator[str]:
    """A copy, which a change of the original can no longer reach."""
    with scratch() as result:
        with open(path, "rb") as source, open(result, "wb") as target:
            is_encrypted = source.read(len(age.MAGIC)) == age.MAGIC
            source.seek(0)
            if not is_encrypted:
                shutil.copyfileobj(source, target)
            else:
                age.decrypt(source, target, passphrase, title, identities)
        yield result


def open_for_restore(situation: Situation, fetched: Mapping[str, Any]) -> Json:
    """The manifest, from the results of the tasks that fetch the backup and look at the fresh hosts."""
    if "value" not in fetched:
        raise SlipwayError(str(fetched.get("msg") or f"No backup of cluster {situation.name} was read."))
    looks = {look["item"]: look for look in fetched.get("fresh_hosts", ())}
    return {
        **fetched["value"]["backup"],
        "host_faults": {name: each["msg"] for name, each in looks.items() if "msg" in each},
    }
