"""Private to slipway.kube. One turn of the node agent: fetch, apply or repair, and report."""

from __future__ import annotations

import contextlib
import hashlib
import json
import logging
import os
import socket
import sys
import time
from collections.abc import Sequence
from functools import partial

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._model import levels
from ..._model.node_objects import record_on
from ..._model.places import AGENT_TOKEN, RECORD
from ..._nodespec import disruption
from ..._nodespec.agent_config import for_this_node
from ..._nodespec.agent_protocol import (
    FOLDER,
    HASH,
    REPORT,
    SECRETS,
    TOKEN_OWNER,
    TRUST,
    config_of,
    node_secret,
    offers_in,
)
from ..._osc.showing import scrub
from ..._osc.wanted import entry_of
from ..._system import files
from ..._system.tls import embedded
from .. import node_api
from ..node_health import without_log_tails
from ..os import boot, next_boot
from ..osc.apply import Change, opened, remove_all
from ..osc.guard import guard
from ..osc.state import Store
from ..rotation import trust
from .choice import Choice, choose, notice_other_applies

_MEMORY = f"{FOLDER}/memory.json"
# A repair that fails restarts its units twice, so it is not tried at every turn.
_RETRY_SECONDS = 600


def _offers(node: Json) -> dict[str, Json]:
    """A node that has no Secret has no right to ask for it either."""
    with contextlib.suppress(node_api.Forbidden):
        return offers_in(node_api.ask(f"{SECRETS}/{node_secret(node['metadata']['name'])}")) if node else {}
    return {}


def rehearse(applied: Json, store: Store) -> None:
    """As much of a turn as changes nothing."""
    node = node_api.own_node()
    choice = choose(node, _offers(node), files.read_record(_MEMORY))
    Change(for_this_node(choice.offered, applied) if choice.offered else applied, store).predict()


def take(program: bytes) -> None:
    # After an update, the old agent's turn is still ending when the new one's begins.
    with files.locked("/run/slipway/agent.lock"):
        if boot.is_ordered() or not (applied := _applied()):
            return
        node, offers, blind = {}, {}, ""
        try:
            node = node_api.own_node()
            offers = _offers(node)
        except node_api.NoAnswer as error:
            logging.warning("%s Drift is still repaired.", error)
            blind = str(error)
        _follow_rotation(record_on(node, TRUST))
        memory = files.read_record(_MEMORY)
        before, current = dict(memory), config_of(offers.get("current")).get("hash")
        if current:
            notice_other_applies(memory, config_of(applied)["hash"], current)
        found = _work(choose(node, offers, memory), current, memory)
        if memory != before:
            files.write_record(_MEMORY, memory)
        if offers and os.path.exists(AGENT_TOKEN):
            remove_all(name=TOKEN_OWNER)
        if (reboots := found.pop("reboot")) and (obstacles := next_boot.problems()):
            reboots, blind = False, f"The host is not rebooted: it {' It '.join(obstacles)}"
        if reboots:
            logging.info("Rebooting.")
            boot.reboot()
        elif node and (applied := _applied()):
            found["agent"] = hashlib.sha256(program).hexdigest()[:16]
            _report(node, config_of(applied), found, {**memory, "error": blind, "code": ""} if blind else memory)


def _follow_rotation(asked: Json) -> None:
    """The CAs come from an API server that those which the node has now have vouched for."""
    try:
        if asked and (asked["trusts"] != trust.trusted() or asked["generation"] not in (None, trust.kubelet_ca())):
            published = node_api.ask("/api/v1/namespaces/kube-public/configmaps/cluster-info", anonymous=True)
            trust.take(
                {"authority": embedded(published["data"]["kubeconfig"], "certificate-authority")},
                asked["generation"],
                120,
            )
    except SlipwayError as error:
        logging.error("%s", error)


def _applied() -> Json | None:
    with opened("/", "node", check_mode=True) as store:
        return store.document()


def _work(choice: Choice, current: str | None, memory: Json) -> Json:
    """Updates `memory`, and returns what is left to do."""
    found: Json = {"needs": "none", "drift": [], "reboot": False}
    if choice.release:
        memory.update(release=choice.release["id"], error="", code="", declined={})
    if current and choice.release:
        memory["current"] = current
    try:
        with opened("/", "node") as store:
            _converge(store, choice, memory, found)
    except SlipwayError as error:
        logging.error("%s", error)
        memory.update(error=for_the_node(str(error), [choice.offered, _applied()]), code=error.code)
    # Until the next run has read it, however many turns later.
    if found["needs"] == "none" and (declined := memory.get("declined")) and declined["for"] != found.get("for"):
        found.update(declined)
    return found


def for_the_node(error: str, documents: Sequence[Json | None]) -> str:
    """Whoever may list Nodes reads this, so it has neither a pod's log nor what was meant for this host alone."""
    own = (file for each in documents if each for file in each["spec"]["files"] if "hostName" in file)
    error = without_log_tails(error, " Its log is in `journalctl -u slipway-agent` there.")
    error = scrub(error, map(entry_of, own))
    # The end says whether it was rolled back.
    return error if len(error) <= 3000 else f"{error[:2000]}\n...\n{error[-995:]}"


def _converge(store: Store, choice: Choice, memory: Json, found: Json) -> None:
    # Read under the lock, or an upgrade's versions could be overwritten with older ones.
    if not (applied := store.document()):
        return
    wanted = for_this_node(choice.offered, applied) if choice.offered else applied
    config, change = config_of(wanted), Change(wanted, store)
    foreseen = change.predict()
    level = disruption.level_of(foreseen.files, [*foreseen.restarted, *foreseen.stopped], config["rules"])
    found.update({"for": config["hash"], "needs": level, "drift": foreseen.files[:20]})
    resting = not choice.offered and 0 <= time.time() - memory.get("failed_repair", 0) < _RETRY_SECONDS
    # Pods are not drained for a restart or less, so a release for any of those allows all of them.
    allowed = choice.allow and not levels.exceeds(level, levels.worst([choice.allow, "restart"]))
    if not allowed and choice.release:
        memory["declined"] = {"for": config["hash"], "needs": level}
        raise SlipwayError(f"The change needs a {level}, which the agent has now reported. Run configure again.")
    if allowed and not resting and (foreseen.changed or choice.offered):
        logging.info(
            "Applying %s: %s.", config["hash"][:12], ", ".join([*foreseen.files, *foreseen.restarted]) or "no change"
        )
        if choice.offered and not choice.release:
            memory["current"] = config["hash"]
        memory["failed_repair"] = 0 if choice.offered else time.time()
        checks = partial(guard, timeout=choice.release.get("timeout", 300), check_node=True)
        change.make(choice.release.get("settle", 3), checks)
        memory.update(failed_repair=0, error="", code="", **({"applied": config["hash"]} if choice.offered else {}))
        found.update(needs="none", drift=[])
    if disruption.owes_reboot(boot.changed_since(), config["rules"]):
        found.update(needs="reboot", reboot=choice.allow == "reboot")


def _report(node: Json, config: Json, found: Json, memory: Json) -> None:
    report = {
        "format": 1,
        **found,
        **{key: config[key] for key in ("hash", "secret")},
        **{key: memory.get(key, "") for key in ("release", "error", "code")},
        "reads": node_secret(node["metadata"]["name"]),
        "boot": boot.identity(),
        "trusts": trust.trusted(),
        "kubelet_ca": trust.kubelet_ca(),
        "hostname": socket.gethostname(),
        "python": sys.executable,
        "record": files.read_record(RECORD),
    }
    if record_on(node, REPORT) != report:
        patch = {"metadata": {"annotations": {REPORT: json.dumps(report), HASH: config["hash"]}}}
        # The next turn reports again.
        with contextlib.suppress(node_api.NoAnswer):
            node_api.ask(f"/api/v1/nodes/{node['metadata']['name']}", patch=patch)
