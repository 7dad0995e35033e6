# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps of the playbook `autonode`. Each reads the variables itself, so that no task handles a credential."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.utils.display import Display

from ..module_utils._api.client.connection import Connection
from ..module_utils._base.errors import SlipwayError
from ..module_utils._model.refusals import refused, refusing
from ..module_utils._rosa import reconcile
from ..module_utils._rosa.autonode import read_wish
from ..module_utils._rosa.node_pools import Pools
from ..module_utils._settings.reading import strangers
from ..plugin_utils._action import ENTRIES, ControllerAction, plain
from ..plugin_utils._input.autonode_settings import VARIABLE, VARIABLES, AutoNodeInputs


class ActionModule(ControllerAction):
    def act(self, arguments: dict[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        if arguments["step"] == "require":
            _require_a_cluster(variables)
            return {}
        # Not `when: ... is defined`, which would also skip a value that names an undefined variable.
        if VARIABLE not in variables:
            return {"skipped": True, "msg": f"It has no {VARIABLE}."}
        if unknown := strangers(variables):
            raise refused("InvalidVariable", "\n".join(unknown))
        host = plain(variables["inventory_hostname"])
        given = {name: plain(self._templar.template(variables[name])) for name in VARIABLES if name in variables}
        inputs = AutoNodeInputs(self._loader, variables)
        name = host if ENTRIES in variables["groups"] else None
        with refusing("InvalidVariable"):
            settings = inputs.settings(given, name, variables.get("inventory_dir"))

        def warn(text: str) -> None:
            Display().warning(f"{host}: {text}")

        if settings["print_trust_policy"]:
            return {"only_trust_policy": reconcile.trust_policy(settings)}
        read_wish(settings["mode"], settings["role_arn"])
        pools = None
        if kubeconfig := settings["workload_kubeconfig"]:
            pools = Pools(Connection.from_params({"kubeconfig": kubeconfig}), settings["manifests"], warn)
        result: dict[str, Any] = {}
        try:
            if arguments["step"] == "enable":
                # Enabling cannot be undone, so whatever would stop the pools has to show first.
                if pools:
                    pools.changes()
                reconcile.reconcile(settings, self._task.check_mode, result, warn)
            elif pools:
                pools.reconcile(settings["timeout"], self._task.check_mode, result)
            else:
                warn("Without slipway_kubeconfig, Karpenter's API is not waited for.")
        except SlipwayError as error:
            result.update(failed=True, **error.as_result())
        if not self._task.diff:
            result.pop("diff", None)
        return result


def _require_a_cluster(variables: Mapping[str, Any]) -> None:
    candidates = set(variables["groups"].get(ENTRIES, ["localhost"]))
    playing = candidates.intersection(variables["ansible_play_hosts_all"])
    if not any(VARIABLE in variables["hostvars"][host] for host in playing):
        whom = f"an entry of the group {ENTRIES}"
        whom = whom if ENTRIES in variables["groups"] else f"{whom}, which the inventory lacks, or pass it with -e"
        raise refused(
            "MissingVariable",
            f"No cluster has {VARIABLE}. Set it for {whom}. Check the inventory's path, and any --limit.",
        )
