"""Private to slipway.kube. How a cluster's part in a run may end."""

from __future__ import annotations

from typing import NamedTuple


class Outcome(NamedTuple):
    sign: str
    tone: str
    meaning: str


# The worst comes first, and the page lists clusters in this order.
OUTCOMES = {
    "failed": Outcome("✕", "bad", "A step failed, and the cluster stopped there"),
    "refused": Outcome("⊘", "bad", "A blocker was found"),
    "incomplete": Outcome("◐", "warn", "Some of the work was left undone"),
    "paused": Outcome("‖", "warn", "A pause annotation or a closed maintenance window stopped it"),
    "unfinished": Outcome("…", "warn", "The rollout is under way, or was cut short"),
    "held": Outcome("◇", "quiet", "An earlier wave kept it back"),
    "planned": Outcome("→", "info", "There is work to do, and this run only planned it"),
    "done": Outcome("✓", "good", "The work is done"),
    "skipped": Outcome("»", "quiet", "The job left this cluster out"),
    "unchanged": Outcome("○", "quiet", "There was nothing to change"),
}
