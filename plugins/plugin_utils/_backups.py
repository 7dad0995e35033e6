"""Private to slipway.kube. A backup's way through the controller: checked, encrypted or decrypted, and passed on."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from typing import Any

from ansible import constants

from ..module_utils import _archive
from ..module_utils._decide.errors import SlipwayError
from ..module_utils._decide.model import Situation
from ..module_utils._host import shelf
from ..module_utils._host.files import remove
from . import _age


def scratch(cluster: str, name: str) -> str:
    """In the run's own temporary folder, which Ansible removes."""
    return f"{constants.DEFAULT_LOCAL_TMP}/slipway-{cluster}-{name}"


def seal(cluster: str, passphrase: str | None) -> None:
    """From `plain` to `sealed`. What is verified is the very file that will be kept."""
    plain, sealed = scratch(cluster, "plain"), scratch(cluster, "sealed")
    try:
        if passphrase:
            with open(plain, "rb") as source, _archive.private(sealed) as target:
                _age.encrypt(source, target, passphrase)
        else:
            os.replace(plain, sealed)
        unseal(sealed, cluster, passphrase, "The new backup")
    finally:
        remove(plain)


def unseal(path: str, cluster: str, passphrase: str | None, title: str) -> dict[str, Any]:
    """To `plain`, which a change of the original can no longer reach. Returns the manifest."""
    with open(path, "rb") as source, _archive.private(scratch(cluster, "plain")) as target:
        encrypted = source.read(len(_age.MAGIC)) == _age.MAGIC
        source.seek(0)
        if encrypted and not passphrase:
            raise SlipwayError(f"{title} is encrypted. Set slipway_backup_passphrase.")
        if encrypted:
            _age.decrypt(source, target, passphrase or "", title)
        else:
            shutil.copyfileobj(source, target)
    return _archive.read(scratch(cluster, "plain"), title)


def open_for_restore(situation: Situation, fetched: Mapping[str, Any]) -> dict[str, Any]:
    """`fetched` is the result of the task that asks a backup host."""
    settings = situation.settings
    cluster = settings["cluster"]
    if not settings["backup_dir"] and not settings["backup"]:
        raise SlipwayError("Set slipway_backup_dir, to restore its newest backup, or slipway_backup.")
    if settings["backup_host"] and "value" not in fetched:
        raise SlipwayError(f"{settings['backup_host']} gave no backup: {fetched.get('msg')}")
    try:
        name = fetched.get("value") or shelf.find(settings["backup_dir"] or "", cluster, settings["backup"])
        path = scratch(cluster, "sealed") if settings["backup_host"] else name
        return {**unseal(path, cluster, settings["backup_passphrase"], name), "name": name}
    except OSError as error:
        raise SlipwayError(f"The backup cannot be read: {error}.") from None
