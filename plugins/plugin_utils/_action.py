"""Private to slipway.kube. What the controller's action plugins share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._base.errors import LockLost, SlipwayError
from ._lock import lock_loss
from ._output.narration import narrated

CONTROL_PLANE, WORKERS, ENTRIES = "kube_control_plane", "kube_node", "kube_clusters"
# Ansible may be set to turn a group's - into _.
OLDER_GROUPS = {"kube-master": CONTROL_PLANE, "kube_master": CONTROL_PLANE, "kube-node": WORKERS}


class ControllerAction(ActionBase):
    """Runs inside ansible-playbook: no Python to find, no `become`, and no credentials in a temporary file."""

    _supports_check_mode = True
    _requires_connection = False

    @narrated
    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result = {**super().run(tmp, task_vars), "changed": False}
        try:
            return {**result, **self.act(plain(self._task.args), task_vars or {})}
        except LockLost as loss:
            lock_loss.note(str((task_vars or {}).get("__decide_cluster")), str(loss))
            return {**result, "failed": True, "msg": str(loss)}
        except SlipwayError as error:
            return {**result, "failed": True, **error.as_result()}

    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        raise NotImplementedError


def observation(host: Mapping[str, Any]) -> Any:
    """What the role `observe` has read of a host. If it left the host out, the variable may be an earlier job's."""
    return plain(host["__observe_host"]) if host["__observe_settings"]["observe"] else {}


def plain(value: Any) -> Any:
    """Built-in types in place of Ansible's lazy, tagged or vaulted ones."""
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, (int, float)):
        return int(value) if isinstance(value, int) else float(value)
    # str() would hand back the subclass.
    return "".join([str(value), ""])
