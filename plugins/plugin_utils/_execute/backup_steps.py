"""Private to slipway.kube. The controller's part in the steps of `backup` and `restore`."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypedDict

from ansible.errors import AnsibleError

from ...module_utils._api import reconnection
from ...module_utils._base import age_keys
from ...module_utils._base.errors import SlipwayError
from ...module_utils._jobs.restore import data_folder
from ...module_utils._kube.membership import main_ca
from ...module_utils._model.facts import HostFacts
from ...module_utils._model.host import Host
from ...module_utils._model.settings import Settings
from ...module_utils._node.backup import backup_folder
from ...module_utils._nodespec.artifacts import SNAPSHOTS
from ...module_utils._system import archive as archives
from .. import _access
from .._action import CONTROL_PLANE, observation, plain
from .._backup import age, staging
from .._backup.store import BackupStore
from .._host_action import HostAction


class Result(TypedDict, total=False):
    changed: bool
    value: object


class BackupSteps:
    def __init__(self, host: HostAction, holder: Mapping[str, Any] | None, context: Mapping[str, Any]) -> None:
        own = plain(host.variables["__observe_settings"])
        self._host, self._holder, self._context, self._settings = host, holder, context, Settings(**own["settings"])
        self._passphrase = self._settings.backup_passphrase
        self._stash = staging.Stash(self._settings.cluster, own["stash_key"])

    def take_backup(self, **given: Any) -> Result:
        staging.clear_leftovers()
        texts = self._settings.backup_recipients
        recipients = [key for text in texts for key in age_keys.keys_in(text, age_keys.PUBLIC, "")]
        # What is verified is the very file that will be kept. So it is also encrypted to a key that is then lost.
        own = os.urandom(32)
        recipients += [age.public_key(own)] * bool(recipients)
        with (
            self._download("take_backup", **given) as archive,
            staging.encrypted(archive, self._passphrase, recipients) as kept,
        ):
            with staging.decrypted(kept, self._passphrase, "The new backup", [own]) as again:
                archives.read(again, "The new backup")
            self._stash.put(kept)
        return {"changed": True}

    def store_backup(self, folder: str, name: str, ca: str, keep: int | None) -> Result:
        send = self._host.send if self._settings.backup_host else shutil.copyfile
        try:
            with self._stash.opened() as archive:
                self._store(folder).add(archive, name, ca, keep, send)
        except OSError as error:
            raise SlipwayError(f"{folder} cannot take the backup: {error.strerror}.") from None
        return {"changed": True}

    def fetch_backup(self) -> Result:
        staging.clear_leftovers()
        self._host.explain_connection_failures()
        hosts, keeper = self._observed_hosts(), self._settings.backup_host
        identity = self._settings.backup_identity
        identities = age_keys.keys_in(identity, age_keys.SECRET, "") if identity else []
        # Workers still know the cluster when its control plane is gone.
        trusting = [Host(host.name, host.settings, control_plane=True, facts=host.facts) for host in hosts]
        try:
            with contextlib.ExitStack() as files:
                ca = main_ca(hosts) or main_ca(trusting)
                name, path, passed_over = files.enter_context(self._chosen(ca))
                archive = files.enter_context(staging.decrypted(path, self._passphrase, name, identities))
                manifest = archives.read(archive, name)
                self._stash.put(archive)
        except (AnsibleError, OSError) as error:
            source = f"{keeper} gave no backup" if keeper else "The backup cannot be read"
            raise SlipwayError(f"{source}: {str(error).strip().rstrip('.')}.") from None
        return {
            "value": {
                "backup": {**manifest, "name": name, "passed_over": passed_over},
                "data": data_folder(manifest),
                "fresh": [host.name for host in hosts if host.control_plane and not host.facts.ca],
            }
        }

    def unpack_backup(self, **given: Any) -> Result:
        return self._upload("unpack_backup", **given)

    def start_restored(self, **given: Any) -> Result:
        return self._upload("start_restored", **given)

    def confirm_nodes(self, **given: Any) -> Result:
        reconnection.confirm_nodes(_access.connect(self._context["access"], patience=60), **given)
        return {}

    def _observed_hosts(self) -> list[Host]:
        variables = self._host.variables
        servers = set(variables["groups"].get(CONTROL_PLANE, ()))
        names = variables["__observe_cluster"]["hosts"]
        seen = {name: observation(variables["hostvars"][name]).get("facts") for name in names}
        return [
            Host(plain(name), Settings(), name in servers, facts=HostFacts(**facts))
            for name, facts in seen.items()
            if facts
        ]

    def _store(self, folder: str) -> BackupStore:
        def here(action: str, **arguments: Any) -> Any:
            return backup_folder.ACTIONS[action](**arguments)

        # Files are copied as the user who logs in, so the folder must be that user's.
        self._host.drop_privileges()
        ask = self._host.step if self._settings.backup_host else here
        return BackupStore(folder, self._settings.cluster, self._passphrase, ask)

    @contextlib.contextmanager
    def _chosen(self, ca: str | None) -> Iterator[tuple[str, str, list[str]]]:
        """The archive's name, its path on the controller, and the newer ones that could not be opened."""
        folder, named, keeper = self._settings.backup_dir, self._settings.backup, self._settings.backup_host
        if not folder and not named:
            raise SlipwayError("Set slipway_backup_dir, to restore its newest backup, or slipway_backup.")
        if keeper and named and os.path.dirname(name := os.path.join(folder or "", named)) == SNAPSHOTS:
            with self._download("offer_snapshot", path=name) as path:
                yield name, path, []
            return
        store = self._store(folder or "")
        name, passed_over = (named, []) if named else store.choose(ca)
        name = store.locate(name)
        with staging.scratch() as copy:
            yield name, self._host.fetch(name, copy) if keeper else name, passed_over

    @contextlib.contextmanager
    def _download(self, action: str, **given: Any) -> Iterator[str]:
        held = self._host.step(action, self._holder, login=self._host.login(), **given)
        with staging.scratch() as path:
            try:
                self._host.fetch(held["path"], path)
            finally:
                with contextlib.suppress(AnsibleError, SlipwayError):
                    self._host.step("release_handover", held=held)
            yield path

    def _upload(self, action: str, size: int, **given: Any) -> Result:
        """Each step gets a copy of its own, so that none waits on the host for a step that may never come."""
        with self._stash.opened() as archive:
            # The archive, the snapshot in it, and the data that is made of that.
            room = os.path.getsize(archive) + 2 * size
            wanted = {"identity": given["identity"], "size": room, "login": self._host.login()}
            held = self._host.step("expect_backup", self._holder, **wanted)
            self._host.send(archive, held["path"])
        self._host.step(action, self._holder, archive=held, **given)
        return {"changed": True}


ON_THE_CONTROLLER: dict[str, Callable[..., Result]] = {
    "take_backup": BackupSteps.take_backup,
    "store_backup": BackupSteps.store_backup,
    "fetch_backup": BackupSteps.fetch_backup,
    "unpack_backup": BackupSteps.unpack_backup,
    "start_restored": BackupSteps.start_restored,
    "confirm_nodes": BackupSteps.confirm_nodes,
}
