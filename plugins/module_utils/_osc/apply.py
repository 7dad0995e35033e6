"""Private to slipway.kube. Makes a host match an OperatingSystemConfig, or leaves it as it was.

Before the first change, the state is saved with all that the old and the new document own, and the
restarts that are due. Whatever follows a kill compares that with the disk, and so converges.
"""

from __future__ import annotations

import os
import socket
from dataclasses import dataclass, replace
from typing import Any

from .._decide.errors import SlipwayError
from .._host.files import temporary_name
from . import containerd, units
from .disk import Disk, Entry, parents
from .document import merge, refuse
from .state import State, Store, describe
from .wanted import wanted_files

MAX_DIFF_BYTES = 100_000


@dataclass
class Outcome:
    changed: bool
    files: list[str]
    restarted: list[str]
    stopped: list[str]
    enabled: list[str]
    disabled: list[str]
    diff: list[dict[str, str]]


def apply(document: dict[str, Any], root: str = "/", check_mode: bool = False, name: str = "default") -> Outcome:
    """`document` must have passed `validate`."""
    return _run(merge([document])["spec"], root, check_mode, name, removing=False)


def remove_all(root: str = "/", check_mode: bool = False, name: str = "node") -> bool:
    """Undoes all that the named configuration did. A failure is not rolled back: run it again."""
    return _run(merge([])["spec"], root, check_mode, name, removing=True).changed


def _run(spec: dict[str, Any], root: str, check_mode: bool, name: str, removing: bool) -> Outcome:
    try:
        store = Store(Disk(root), name)
        with store.locked(check_mode):
            change = _Change(spec, store)
            restarted = change.predict() if check_mode else change.make(removing)
    except OSError as error:
        raise SlipwayError(_explain(error)) from error
    steps = change.steps
    changed = any((change.paths, restarted, steps.stop, steps.enable, steps.disable, change.old.pending is not None))
    changed = changed or (removing and change.old != State())
    return Outcome(changed, sorted(change.paths), restarted, steps.stop, steps.enable, steps.disable, change.diff())


class _Change:
    """Works out on creation, without writing, how the host differs from the document."""

    def __init__(self, spec: dict[str, Any], store: Store) -> None:
        self.store, self.disk = store, store.disk
        self.old, self.others = store.load(), store.others()
        self.new = State()
        self._plan_files(spec)
        self._plan_units(spec)

    def _plan_files(self, spec: dict[str, Any]) -> None:
        old = self.old
        wanted = wanted_files(spec, socket.gethostname(), self._without_us, self.disk.live)
        self._refuse_overlaps(wanted)
        dropped = {path: self.store.original(path, old) for path in old.files if path not in wanted}
        # Last, the files that a running kubelet acts on at once.
        self.after = {**dropped, **dict(sorted(wanted.items(), key=lambda item: "/manifests/" in item[0]))}
        self.before = {path: self.disk.read(path) for path in self.after}
        self.paths = [path for path in self.after if self.before[path] != self.after[path]]
        for path, entry in wanted.items():
            original = old.files[path]["original"] if path in old.files else describe(self.before[path])
            self.new.files[path] = {"original": original, "sensitive": entry.sensitive}
        self.hidden = {path for state in (old, self.new) for path, file in state.files.items() if file["sensitive"]}
        self.created = self.disk.missing_folders(path for path in self.paths if self.after[path])
        self.new.folders = sorted({*old.folders, *self.created})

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

    def _plan_units(self, spec: dict[str, Any]) -> None:
        old = self.old
        # A template is only a file: its instances are what runs.
        self.units = {unit["name"]: unit for unit in spec["units"] if "@." not in unit["name"]}
        self.stale = {*(old.pending or ()), *([units.CONTAINERD] if containerd.CONFIG in self.paths else ())}
        # A drop-in for a unit that several configurations name goes without stopping that unit.
        shared = {name for state in self.others.values() for name in state.units}
        goals = dict.fromkeys(self.stale, units.Goal())
        for name, earlier in old.units.items():
            kept = name in shared and f"{units.FOLDER}/{name}" not in old.files
            goals[name] = units.Goal() if kept else units.goal_when_dropped(earlier)
        goals.update({name: units.goal_of(unit) for name, unit in self.units.items()})
        self.statuses = units.observe(goals) if self.disk.live else {}

        for name, unit in self.units.items():
            status = self.statuses.get(name)
            self.new.units[name] = record = units.record(unit, status, old.units.get(name))
            # A job that has finished looks like one that never ran.
            if status and record["started"] and not status.running and not old.units.get(name, {}).get("started"):
                self.stale.add(name)
        for name in goals:
            watched = {path for state in (old, self.new) for path in state.units.get(name, {}).get("watches", ())}
            if not watched.isdisjoint(self.paths) or units.is_defined_by(name, self.paths):
                self.stale.add(name)
        if not self.disk.live:
            self.steps = units.Steps()
            return
        # A dropped unit that the host no longer has cannot be put back.
        gone = {name for name in goals if name not in self.units and self.statuses[name]["LoadState"] == "not-found"}
        goals.update({name: units.Goal(None, goals[name].running and None) for name in gone})
        self.steps = units.plan(goals, self.statuses, self.stale)

    def predict(self) -> list[str]:
        def exists(path: str) -> bool:
            return self.after[path] is not None if path in self.after else os.path.exists(self.disk.root + path)

        return [
            name
            for name in self.steps.restart
            if not units.would_be_skipped(self.units.get(name, {}), self.statuses[name], exists)
        ]

    def make(self, removing: bool) -> list[str]:
        old, new = self.old, self.new
        interrupted = old.pending is not None
        unchanged = not (self.paths or self.stale or interrupted) and new == old
        self.store.tidy(old)
        if not unchanged:
            self._write_ahead()
        try:
            restarted = self._move(self.steps, self.after, interrupted)
        except (OSError, SlipwayError) as error:
            outcome = "" if removing else f"\n{self._roll_back()}"
            raise SlipwayError(self._scrub(_explain(error) + outcome)) from None
        if removing or not unchanged:
            remaining = self.disk.prune(new.folders)
            self.store.save(replace(new, folders=[] if removing else remaining))
        return restarted

    def _write_ahead(self) -> None:
        old, new = self.old, self.new
        for path, entry in self.before.items():
            if entry and path not in old.files:
                self.store.keep_original(path, entry)
            if old.pending is not None:
                self.disk.write(temporary_name(path), None)
        files = {path: {**file, "sensitive": path in self.hidden} for path, file in {**old.files, **new.files}.items()}
        self.store.save(State(files, {**old.units, **new.units}, new.folders, sorted(self.stale)))

    def _move(self, steps: units.Steps, entries: dict[str, Entry | None], reload: bool) -> list[str]:
        units.retire(steps)
        for path in self.paths:
            # In a rollback, some were never written, and may be what could not be.
            if self.disk.read(path) != entries[path]:
                self.disk.write(path, entries[path])
        reload = reload or any("/systemd/system" in path for path in self.paths)
        return units.activate(steps, reload) if self.disk.live else []

    def _roll_back(self) -> str:
        steps, before = self.steps, self.statuses
        try:
            now = units.observe({*steps.stop, *steps.disable, *steps.enable, *steps.restart})
            goals = {name: units.Goal(before[name].enabled, before[name].running) for name in now}
            # Units that the apply never reached still run on the old files.
            reached = [name for name in now if now[name]["InvocationID"] != before[name]["InvocationID"]]
            self._move(units.plan(goals, now, reached), self.before, reload=False)
            self.disk.prune(self.created)
            self.store.save(self.old)
        except (OSError, SlipwayError) as error:
            return f"Rolling back failed too, and the next apply goes on from here: {_explain(error)}"
        return "Every change of this apply was rolled back."

    def _scrub(self, message: str) -> str:
        """A unit that fails often prints the line that it could not read."""
        entries = (entry for path in self.hidden for entry in (self.before[path], self.after[path]) if entry)
        lines = {line.strip() for entry in entries for line in entry.data.decode(errors="replace").splitlines()}
        values = {line.partition(mark)[2].strip(" \"',") for line in lines for mark in "=:"}
        for text in sorted(lines | values, key=len, reverse=True):
            if len(text) >= 6:
                message = message.replace(text, "********")
        return message

    def diff(self) -> list[dict[str, str]]:
        diffs = []
        for path in sorted(self.paths):
            diff = {}
            for side, entry in (("before", self.before[path]), ("after", self.after[path])):
                diff[f"{side}_header"] = path + (f" (mode {entry.mode:04o})" if entry and not entry.link else "")
                diff[side] = _show(entry, side, path in self.hidden)
            if diff["before"] == diff["after"]:
                # Ansible prints nothing, not even the headers, when the texts are equal.
                diff.update({side: diff[f"{side}_header"] + "\n" for side in ("before", "after")})
            diffs.append(diff)
        return diffs


def _show(entry: Entry | None, side: str, hidden: bool) -> str:
    if entry is None:
        return ""
    if entry.link:
        return f"link to {entry.link}\n"
    if hidden:
        return f"(sensitive content, {side})\n"
    if len(entry.data) > MAX_DIFF_BYTES or b"\0" in entry.data:
        return f"({len(entry.data)} bytes, {side})\n"
    return entry.data.decode(errors="replace")


def _explain(error: Exception) -> str:
    if not isinstance(error, OSError):
        return str(error)
    hint = " Run with `become: true`." if isinstance(error, PermissionError) and os.geteuid() else ""
    return f"{error.filename2 or error.filename or 'Writing failed'}: {error.strerror}.{hint}"
