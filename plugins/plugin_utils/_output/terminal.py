"""Private to slipway.kube. Keeps the live view below whatever else is printed on a terminal."""

from __future__ import annotations

import os
import shutil
import sys
import threading
import time
from collections.abc import Iterator

from ansible.utils.display import Display

from ...module_utils._report import live_view
from . import step_log
from .narration import SCREEN

_MOST_ROWS, _SECONDS_BETWEEN_DRAWINGS = 12, 0.5


class Terminal:
    """`hidden` is set while someone may be typing an answer."""

    def __init__(self, display: Display) -> None:
        self.hidden = False
        self._drawn: list[str] = []
        self._node_began: dict[tuple[str, str], float] = {}
        # Ansible holds this lock while it forks, so no task inherits a half-written screen.
        self._lock, self._print, self._process = display._lock, display.display, os.getpid()
        display.display = self._print_above
        SCREEN.shows_waits = True
        threading.Thread(target=self._keep_drawing, daemon=True).start()

    def hide(self) -> None:
        with self._lock:
            self.hidden = True
            self._erase()

    def _print_above(self, *words: object, **options: object) -> None:
        if os.getpid() != self._process:
            self._print(*words, **options)
            return
        with self._lock:
            self._erase()
            self._print(*words, **options)

    def _erase(self) -> None:
        if self._drawn:
            # A terminal that has become narrower has wrapped them.
            columns = shutil.get_terminal_size().columns
            sys.stdout.write(f"\x1b[{sum(-(-len(row) // columns) or 1 for row in self._drawn)}F\x1b[J")
            sys.stdout.flush()
            self._drawn = []

    def _keep_drawing(self) -> None:
        while True:
            time.sleep(_SECONDS_BETWEEN_DRAWINGS)
            size, now = shutil.get_terminal_size(), time.monotonic()
            most = max(2, min(_MOST_ROWS, size.lines // 2))
            with self._lock:
                rows = (
                    []
                    if self.hidden
                    else live_view.rows([*self._activities(now)], now - SCREEN.began, size.columns, most)
                )
                if rows != self._drawn:
                    self._erase()
                    sys.stdout.write("".join(f"{row}\n" for row in rows))
                    sys.stdout.flush()
                    self._drawn = rows

    def _activities(self, now: float) -> Iterator[live_view.Activity]:
        entries = {cluster: entry for cluster in step_log.clusters() if (entry := step_log.present(cluster)).title}
        self._node_began = {
            (cluster, node): self._node_began.get((cluster, node), entry.began)
            for cluster, entry in entries.items()
            for node in entry.nodes
        }
        for cluster, entry in entries.items():
            nodes, wait = (
                {node: now - self._node_began[cluster, node] for node in entry.nodes},
                step_log.wait_of(cluster),
            )
            yield live_view.Activity(cluster, entry.position, entry.title, now - entry.began, wait, nodes)
