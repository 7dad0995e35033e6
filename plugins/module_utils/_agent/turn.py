"""Private to slipway.kube. One turn of the node agent: fetch, apply or repair, and report."""

from __future__ import annotations

import contextlib
import hashlib
import json
import logging
import socket
import sys
import time
from functools import partial

from .._decide import disruption
from .._decide.agent_config import for_this_node
from .._decide.agent_protocol import FOLDER, HASH, REPORT, SECRETS, config_of, offers_in
from .._decide.errors import SlipwayError
from .._decide.model import Json, record_on
from .._decide.places import AGENT_TOKEN, RECORD
from .._host import boot, files, node_api
from .._osc.apply import Change, opened
from .._osc.guard import guard
from .._osc.state import Store
from .choice import Choice, choose, notice_other_applies

_MEMORY = f"{FOLDER}/memory.json"
# A repair that fails restarts its units twice, so it is not tried at every turn.
_RETRY_SECONDS = 600


def _offers(applied: Json) -> dict[str, Json]:
    """The pool's documents, read with a token that can do nothing else."""
    token = files.read_text(AGENT_TOKEN)
    return offers_in(node_api.ask(f"{SECRETS}/{config_of(applied)['secret']}", token)) if token else {}


def rehearse(applied: Json, store: Store) -> None:
    """As much of a turn as changes nothing."""
    node = node_api.own_node()
    choice = choose(node, _offers(applied) if node else {}, files.read_record(_MEMORY))
    Change(for_this_node(choice.offered, applied) if choice.offered else applied, store).predict()


def take(program: bytes) -> None:
    # After an update, the old agent's turn is still ending when the new one's begins.
    with files.locked("/run/slipway/agent.lock"):
        if boot.is_ordered() or not (applied := _applied()):
            return
        node, offers, blind = {}, {}, ""
        try:
            node = node_api.own_node()
            offers = _offers(applied) if node else {}
        except node_api.NoAnswer as error:
            logging.warning("%s Drift is still repaired.", error)
            blind = str(error)
        memory = files.read_record(_MEMORY)
        before, current = dict(memory), config_of(offers.get("current")).get("hash")
        if current:
            notice_other_applies(memory, config_of(applied)["hash"], current)
        found = _work(choose(node, offers, memory), current, memory)
        if memory != before:
            files.write_record(_MEMORY, memory)
        if found.pop("reboot"):
            logging.info("Rebooting.")
            boot.reboot()
        elif node and (applied := _applied()):
            found["agent"] = hashlib.sha256(program).hexdigest()[:16]
            _report(node, config_of(applied), found, {**memory, "error": blind or memory.get("error", "")})


def _applied() -> Json | None:
    with opened("/", "node", check_mode=True) as store:
        return store.document()


def _work(choice: Choice, current: str | None, memory: Json) -> Json:
    """Updates `memory`, and returns what is left to do."""
    found: Json = {"needs": "none", "drift": [], "reboot": False}
    if choice.release:
        memory.update(release=choice.release["id"], error="")
    if current and choice.release:
        memory["current"] = current
    try:
        with opened("/", "node") as store:
            _converge(store, choice, memory, found)
    except SlipwayError as error:
        logging.error("%s", error)
        memory["error"] = str(error)[:3000]
    return found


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
    allowed = choice.allow and not disruption.exceeds(level, disruption.worst([choice.allow, "restart"]))
    if not allowed and choice.release:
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
        memory.update(failed_repair=0, error="", **({"applied": config["hash"]} if choice.offered else {}))
        found.update(needs="none", drift=[])
    if disruption.owes_reboot(boot.changed_since(), config["rules"]):
        found.update(needs="reboot", reboot=choice.allow == "reboot")


def _report(node: Json, config: Json, found: Json, memory: Json) -> None:
    report = {
        "format": 1,
        **found,
        **{key: config[key] for key in ("hash", "secret")},
        **{key: memory.get(key, "") for key in ("release", "error")},
        "boot": boot.identity(),
        "hostname": socket.gethostname(),
        "python": sys.executable,
        "record": files.read_record(RECORD),
    }
    if record_on(node, REPORT) != report:
        patch = {"metadata": {"annotations": {REPORT: json.dumps(report), HASH: config["hash"]}}}
        # The next turn reports again.
        with contextlib.suppress(node_api.NoAnswer):
            node_api.ask(f"/api/v1/nodes/{node['metadata']['name']}", patch=patch)
