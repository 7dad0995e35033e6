"""Private to slipway.kube. kubeadm and an update of the system outlive their run, so the next run waits for them."""

from __future__ import annotations

from .._base.wording import by_message
from .._model.host import Access, Host
from .._model.plan import Plan
from .._model.refusals import coded
from .._model.situation import Situation


def wait_for_leftovers(situation: Situation) -> Plan | None:
    """In place of a plan, until no host is known or suspected to be busy. No other run holds the lock."""
    everyone = [*situation.hosts, *situation.bystanders]
    busy = [host for host in everyone if host.facts.busy]
    if stuck := [host for host in busy if host.facts.waited]:
        way_out = "Wait for it, or stop it there with systemctl."
        found = (
            (host.name, f"an earlier run's {unit} still runs. {way_out}") for host in stuck for unit in host.facts.busy
        )
        return Plan(problems=coded("WorkStillRunning", by_message(found)))
    # A run that died may have worked on any host, whatever this one leaves out.
    suspects = list(filter(_may_be_busy, everyone)) if situation.live and situation.live.stale_lock else []
    if not (busy or suspects):
        return None
    # The control plane comes last, since the work may change what its hosts see.
    return Plan(
        observe=list(dict.fromkeys(host.name for host in (*busy, *suspects, *situation.control_planes))),
        await_work=True,
    )


def _may_be_busy(host: Host) -> bool:
    """Reading a host can fail just because kubeadm is restarting what it asks."""
    return not host.observed or (host.access is Access.UNREADABLE and not host.facts.waited)
