"""Private to slipway.kube. Makes a host match an OperatingSystemConfig, or leaves it as it was.

Before the first change, the state is saved with all that the old and the new document own, and the
restarts that are due. Whatever follows a kill compares that with the disk, and so converges.
"""

from __future__ import annotations

import contextlib
import os
import socket
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..._base.errors import RolledBack, SlipwayError
from ..._base.json_data import Json
from ..._model.places import CONTAINERD_CONFIG, RECORD, SYSCTLS
from ..._osc import showing
from ..._osc.changes import still_named
from ..._osc.containerd.config import HOSTS, has_settings
from ..._osc.document import merge, refuse
from ..._osc.entry import Entry, parents
from ..._osc.unit_rules import CONTAINERD, FOLDER, SETTLE_SECONDS, Goal, goal_of, is_defined_by
from ..._osc.wanted import also_right, edits_containerd, entry_of, files_for, wanted_files
from ..._system.files import temporary_name
from ..control_plane import component_restart
from ..os import cri
from . import encryption_guard, image_file, mirrors, named_files, sysctls, units
from .containerd_files import ContainerdFiles
from .disk import Disk
from .named_files import COMPONENTS, View
from .state import State, Store, describe


@dataclass
class Outcome:
    changed: bool
    files: list[str]
    restarted: list[str]
    stopped: list[str]
    enabled: list[str]
    disabled: list[str]
    diff: list[dict[str, str]]
    warnings: list[str]
    removed: list[str]


# Surrounds the writing and restarting. If it raises SlipwayError, they are rolled back.
Guard = Callable[["Change"], contextlib.AbstractContextManager[None]]


def _unguarded(_change: Change) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext()


def apply(
    document: dict[str, Any],
    root: str = "/",
    check_mode: bool = False,
    name: str = "default",
    settle: float = SETTLE_SECONDS,
    guard: Guard = _unguarded,
    timeout: float = 300,
) -> Outcome:
    """`document` must have passed `validate`. A restarted service must stay up for `settle` seconds."""
    with opened(root, name, check_mode) as store:
        change = Change(merge([document]), store)
        return change.predict() if check_mode else change.make(settle, guard, timeout=timeout)


def remove_all(root: str = "/", check_mode: bool = False, name: str = "node") -> bool:
    """Undoes all that the named configuration did. A failure is not rolled back: run it again."""
    with opened(root, name, check_mode) as store:
        change = Change(merge([]), store, removing=True)
        return (change.predict() if check_mode else change.make()).changed or change.old != State()


@contextlib.contextmanager
def opened(root: str, name: str, check_mode: bool = False) -> Iterator[Store]:
    try:
        store = Store(Disk(root), name)
        with store.locked(check_mode):
            yield store
    except OSError as error:
        raise SlipwayError(_explain(error)) from error


class Change:
    """Works out on creation, without writing, how the host differs from a merged document. Needs the store's lock."""

    def __init__(self, document: dict[str, Any], store: Store, removing: bool = False) -> None:
        self._removing = removing
        self.document, self.store, self.disk = document, store, store.disk
        self.old, self.others = store.load(), store.others()
        self.new = State()
        self.interrupted = self.old.pending is not None
        self._receipts: dict[str, dict[str, Any]] = {}
        self._warnings: list[str] = []
        self._plan_files(document["spec"])
        self._plan_readers()
        self._plan_units(document["spec"])

    def _plan_files(self, spec: dict[str, Any]) -> None:
        old = self.old
        wanted = wanted_files(spec, socket.gethostname(), self._from_image)
        wanted |= {path: entry for path, entry in also_right(spec).items() if self.disk.read(path) == entry}
        self._defer_silent_mirrors(spec, wanted)
        self._containerd = self._plan_containerd(spec, wanted) if self._edits_containerd(spec, wanted) else None
        wanted |= {CONTAINERD_CONFIG: self._containerd.config} if self._containerd else {}
        self._refuse_overlaps(wanted)
        is_applied = any(SYSCTLS in unit.get("filePaths", ()) and goal_of(unit).running for unit in spec["units"])
        checked = wanted.get(SYSCTLS) if is_applied and self.disk.live else None
        self._sysctls = checked.data.decode(errors="replace") if checked else ""
        self._warnings += sysctls.conflicts(self._sysctls)
        dropped = {path: self.store.original(path, old) for path in old.files if path not in wanted}
        # Last, the files that a running kubelet acts on at once.
        self.after = {**dropped, **dict(sorted(wanted.items(), key=lambda item: "/manifests/" in item[0]))}
        self.before = {path: self.disk.read(path) for path in self.after}
        self.paths = [path for path in self.after if self.before[path] != self.after[path]]
        for path, entry in wanted.items():
            original = old.files[path]["original"] if path in old.files else describe(self.before[path])
            self.new.files[path] = {"original": original, "sensitive": entry.sensitive, **self._receipts.get(path, {})}
        self.hidden = {path for state in (old, self.new) for path, file in state.files.items() if file["sensitive"]}
        self.hidden |= {path for path in self.paths if showing.holds_keys(self.before[path], self.after[path])}
        self.created = self.disk.missing_folders(path for path in self.paths if self.after[path])
        self.new.folders = sorted({*old.folders, *self.created})

    def _edits_containerd(self, spec: Json, wanted: dict[str, Entry]) -> bool:
        """An adopted node's file stays its owner's until it lacks something that is asked for."""
        if not edits_containerd(spec):
            return False
        is_adopted = RECORD in wanted and b'"adopted": {' in wanted[RECORD].data
        if not is_adopted or CONTAINERD_CONFIG in {*wanted, *self.old.files}:
            return True
        present = self.disk.read(CONTAINERD_CONFIG, follow=True)
        return not has_settings(present.data if present else b"", spec["criConfig"])

    def _plan_containerd(self, spec: Json, wanted: dict[str, Entry]) -> ContainerdFiles:
        after = {**{path: self._without_us(path) for path in self.old.files if path not in wanted}, **wanted}
        base = wanted.get(CONTAINERD_CONFIG) or self._without_us(CONTAINERD_CONFIG)
        planned = ContainerdFiles(spec, self.disk, after, base, self.old.files.get(CONTAINERD_CONFIG))
        self._receipts.setdefault(CONTAINERD_CONFIG, {}).update(planned.receipt)
        self._warnings += planned.warnings
        return planned

    def _reader(self, wanted: dict[str, Entry]) -> mirrors.Reader:
        def read(path: str) -> bytes:
            entry = wanted.get(path) or self._without_us(path)
            entry = self.disk.read(path, follow=True) if entry and entry.link else entry
            return entry.data if entry else b""

        return read

    def _from_image(self, path: str, reference: dict[str, str], wanted: dict[str, Entry]) -> bytes:
        present, last = self.disk.read(path), self.old.files.get(path, {}).get("image", {})
        data, receipt = image_file.fetch(reference, self._reader(wanted), present.data if present else None, last)
        self._receipts[path] = {"image": receipt}
        return data

    def _defer_silent_mirrors(self, spec: dict[str, Any], wanted: dict[str, Entry]) -> None:
        """A mirror that runs in the cluster must not be used before it is up, or it could not pull its own image."""
        for registry in spec.get("criConfig", {}).get("containerd", {}).get("registries", []):
            path = f"{HOSTS}/{registry['upstream']}/hosts.toml"
            if not (self.disk.live and registry.get("readinessProbe")) or (now := self.disk.read(path)) == wanted[path]:
                continue
            if silent := list(mirrors.silent_mirrors(registry["upstream"], self._reader(wanted))):
                self._warnings.append(f"{path} is left for a later apply: {', '.join(silent)} does not answer yet.")
                if now:
                    wanted[path] = now
                else:
                    del wanted[path]

    def _without_us(self, path: str) -> Entry | None:
        return self.store.original(path, self.old) if path in self.old.files else self.disk.read(path)

    def _refuse_overlaps(self, wanted: dict[str, Entry]) -> None:
        theirs = {path: name for name, state in self.others.items() for path in state.files}
        problems = [
            f"{path}: belongs to the configuration named `{theirs[path]}`. Change it there, or drop it there first."
            + (" On a cluster's node, use slipway_os_configs." if theirs[path] == "node" else "")
            for path in wanted
            if path in theirs
        ]
        owned = dict.fromkeys([*theirs, *self.old.files, *wanted])
        places: dict[str, str] = {}
        for path in owned:
            if (first := places.setdefault(self.disk.locate(path), path)) != path:
                problems.append(f"{path}: is the same file as {first}. Drop that one first, in an apply of its own.")
            problems.extend(
                f"{path}: lies below {parent}, which is a file or link. Drop one of them first, in an apply of its own."
                for parent in parents(path)
                if parent in owned
            )
        refuse("OperatingSystemConfig", problems)

    def _plan_readers(self) -> None:
        """The control plane and the kubelet read their files only when they start, and do not start without them."""
        now = View(self.disk)
        self.view = now.after({path: self.after[path] for path in self.paths})
        gone = {path: self.before[path] for path in self.paths if self.after[path] is None}
        readers = {} if self._removing else named_files.readers_of(self.view.after(gone), self.paths)
        refuse("OperatingSystemConfig", [still_named(path, readers[path]) for path in gone if path in readers])
        self._readers = {reader for each in readers.values() for reader in each}
        due = () if self._removing or not self.disk.live else {*self._readers, *(self.old.pending or ())}
        self.components = [name for name in COMPONENTS if name in due and now.entry(named_files.manifest_of(name))]
        self._reached: list[str] = []
        if encryption_guard.SERVER in self.components:
            refuse("OperatingSystemConfig", encryption_guard.problems(now, self.view, now.after(self._accepted())))

    def _accepted(self) -> dict[str, Entry]:
        document = self.store.document()
        files = files_for(document["spec"], socket.gethostname()) if document else {}
        return {path: entry for path, file in files.items() if (entry := entry_of(file))}

    def _plan_units(self, spec: dict[str, Any]) -> None:
        old = self.old
        # A template is only a file: its instances are what runs.
        self.units = {unit["name"]: unit for unit in spec["units"] if "@." not in unit["name"]}
        loaded = {CONTAINERD_CONFIG, *(self._containerd.read if self._containerd else ())}
        self.stale = {*(old.pending or ()), *([] if loaded.isdisjoint(self.paths) else [CONTAINERD])}
        self.stale = {*self.stale, *self._readers} - {*COMPONENTS}
        # A drop-in for a unit that several configurations name goes without stopping that unit.
        shared = {name for state in self.others.values() for name in state.units}
        goals = dict.fromkeys(self.stale, Goal())
        for name, earlier in old.units.items():
            kept = name in shared and f"{FOLDER}/{name}" not in old.files
            goals[name] = Goal() if kept else units.goal_when_dropped(earlier)
        goals.update({name: goal_of(unit) for name, unit in self.units.items()})
        self.statuses = units.observe(goals) if self.disk.live else {}

        for name, unit in self.units.items():
            status = self.statuses.get(name)
            self.new.units[name] = record = units.record(unit, status, old.units.get(name))
            # A job that has finished looks like one that never ran.
            if status and record["started"] and not status.running and not old.units.get(name, {}).get("started"):
                self.stale.add(name)
        changed = [*self.paths, *([SYSCTLS] if sysctls.unmet(self._sysctls) else [])]
        for name in goals:
            watched = {path for state in (old, self.new) for path in state.units.get(name, {}).get("watches", ())}
            if not watched.isdisjoint(changed) or is_defined_by(name, self.paths):
                self.stale.add(name)
        if not self.disk.live:
            self.steps = units.Steps()
            return
        # A dropped unit that the host no longer has cannot be put back.
        gone = {name for name in goals if name not in self.units and self.statuses[name]["LoadState"] == "not-found"}
        goals.update({name: Goal(None, goals[name].running and None) for name in gone})
        self.steps = units.plan(goals, self.statuses, self.stale)

    def take_over(self, unit: str, paths: Iterable[str]) -> None:
        """The unit runs on, since its new files mean what the old ones did. It and they count as ours from now on."""
        self.stale.discard(unit)
        self.steps.restart = [name for name in self.steps.restart if name != unit]
        self.new.units[unit] = units.record(self.units[unit], units.Status(LoadState="not-found"), None)
        for path in paths:
            self.new.files[path]["original"] = None

    def predict(self) -> Outcome:
        def exists(path: str) -> bool:
            return self.after[path] is not None if path in self.after else os.path.exists(self.disk.root + path)

        def starts(name: str) -> bool:
            return not units.would_be_skipped(self.units.get(name, {}), self.statuses[name], exists)

        return self._outcome(list(filter(starts, self.steps.restart)))

    def make(self, settle: float = SETTLE_SECONDS, guard: Guard = _unguarded, timeout: float = 300) -> Outcome:
        old, new, removing = self.old, self.new, self._removing
        # Nothing is asked of a component that did not work before, unless an interrupted apply may be why.
        working = self.components if self.interrupted else component_restart.healthy(self.components)
        unchanged = not (self.paths or self.stale or self.interrupted) and new == old
        self.store.tidy(old)
        if not unchanged:
            self._write_ahead()
        try:
            with guard(self):
                restarted = self._move(self.steps, self.after, self.interrupted, settle)
                refuse("The host", sysctls.unmet(self._sysctls))
                if self._containerd and CONTAINERD in restarted:
                    cri.await_answer(self._containerd.socket, timeout)
                for name in self.components:
                    self._reached.append(name)
                    component_restart.restart(name, timeout, verify=name in working)
        except (OSError, SlipwayError) as error:
            doubt = "" if removing else self._roll_back(timeout, working)
            outcome = "" if removing else f"\n{doubt or 'Every change of this apply was rolled back.'}"
            failure = SlipwayError if removing or doubt else RolledBack
            secrets = (entry for path in self.hidden for entry in (self.before[path], self.after[path]))
            raise failure(showing.scrub(_explain(error) + outcome, secrets)) from None
        self.store.keep_document(self.document if new.files or new.units else None)
        if removing or not unchanged:
            mounted = set() if removing else named_files.mounted_folders(self.view) & {*new.folders}
            remaining = sorted({*self.disk.prune({*new.folders} - mounted), *mounted})
            self.store.save(replace(new, folders=[] if removing else remaining))
        return self._outcome(restarted)

    def _outcome(self, restarted: list[str]) -> Outcome:
        steps, paths, restarted = self.steps, sorted(self.paths), [*restarted, *self.components]
        changed = any((paths, restarted, steps.stop, steps.enable, steps.disable, self.interrupted))
        diff = [showing.diff(path, self.before[path], self.after[path], path in self.hidden) for path in paths]
        removed = [path for path in paths if self.after[path] is None]
        return Outcome(
            changed, paths, restarted, steps.stop, steps.enable, steps.disable, diff, self._warnings, removed
        )

    def _write_ahead(self) -> None:
        old, new = self.old, self.new
        for path, entry in self.before.items():
            if entry and path not in old.files:
                self.store.keep_original(path, entry)
            if self.interrupted:
                self.disk.write(temporary_name(path), None)
        files = {path: {**file, "sensitive": path in self.hidden} for path, file in {**old.files, **new.files}.items()}
        self.store.save(State(files, {**old.units, **new.units}, new.folders, sorted({*self.stale, *self.components})))

    def _move(self, steps: units.Steps, entries: dict[str, Entry | None], reload: bool, settle: float) -> list[str]:
        units.retire(steps)
        for path in self.paths:
            # In a rollback, some were never written, and may be what could not be.
            if self.disk.read(path) != entries[path]:
                self.disk.write(path, entries[path])
        reload = reload or any("/systemd/system" in path for path in self.paths)
        return units.activate(steps, reload, settle) if self.disk.live else []

    def _roll_back(self, timeout: float, working: list[str]) -> str:
        """Returns why the host is not as it was, if it is not."""
        steps, before, view = self.steps, self.statuses, View(self.disk)
        if self._reached and (obstacle := encryption_guard.bars_going_back(view, view.after(self.before))):
            return f"{obstacle} The node may be half changed, and the next apply goes on from here."
        try:
            now = units.observe({*steps.stop, *steps.disable, *steps.enable, *steps.restart})
            goals = {name: Goal(before[name].enabled, before[name].running) for name in now}
            # Units that the apply never reached still run on the old files.
            reached = [name for name in now if now[name]["InvocationID"] != before[name]["InvocationID"]]
            self._move(units.plan(goals, now, reached), self.before, False, SETTLE_SECONDS)
            for name in self._reached:
                component_restart.restart(name, timeout, verify=name in working)
            self.disk.prune(self.created)
            self.store.save(self.old)
        except (OSError, SlipwayError) as error:
            return f"Rolling back failed too, and the next apply goes on from here: {_explain(error)}"
        return ""


def _explain(error: Exception) -> str:
    if not isinstance(error, OSError):
        return str(error)
    hint = " Run with `become: true`." if isinstance(error, PermissionError) and os.geteuid() else ""
    return f"{error.filename2 or error.filename or 'Writing failed'}: {error.strerror}.{hint}"
