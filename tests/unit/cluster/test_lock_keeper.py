"""The process that renews a run's locks, with a stand-in for the API and for ssh."""

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import LockLost, SlipwayError
from ansible_collections.slipway.kube.plugins.plugin_utils._lock import lock_keeper


class Renewals:
    """Each renewal gives the next answer. The run ends after the last."""

    def __init__(self, *answers):
        self.answers = list(answers)

    def __call__(self, *_given):
        return self

    def hold(self):
        if error := self.answers.pop(0):
            raise error


@pytest.fixture
def keep(monkeypatch, tmp_path):
    monkeypatch.setattr(lock_keeper, "RENEW_EVERY", 0)
    monkeypatch.setattr(lock_keeper._access, "connect", lambda *_given, **_named: None)
    (order := tmp_path / "order").write_text("mine")

    def run(renewals, is_gone, **context):
        monkeypatch.setattr(lock_keeper, "Lock", renewals)
        monkeypatch.setattr(lock_keeper.lock_holder, "is_gone", lambda _holder: is_gone())
        context = {"holder": {}, "access": {}, "leased": True, "locked": True, "heartbeats": [], **context}
        lock_keeper.keep(context, "mine", str(order), str(tmp_path / "loss"))

    return run


def test_it_outlasts_an_outage_and_ends_with_the_run(keep, tmp_path):
    renewals = Renewals(SlipwayError("no answer"), None)
    keep(renewals, lambda: not renewals.answers)
    assert not (tmp_path / "loss").exists()


@pytest.mark.parametrize("locked", [True, False])
def test_it_tells_the_run_of_a_lost_lock_unless_the_run_ends_that_etcd(keep, tmp_path, locked):
    looks = iter([False, False, True] if locked else [False, True])
    keep(Renewals(LockLost("it is another's")), lambda: next(looks), locked=locked)
    assert (tmp_path / "loss").exists() == locked


def test_it_touches_each_hosts_lock(keep, tmp_path):
    ssh = ["sh", "-c", f'echo "$0" >{tmp_path}/asked']
    keep(None, (tmp_path / "asked").exists, leased=False, heartbeats=[ssh])
    assert (tmp_path / "asked").read_text() == "touch -c /run/slipway-lock-heartbeat\n"


def test_it_starts_as_a_process_of_its_own(tmp_path):
    (loss := tmp_path / "loss").write_text("an earlier job's")
    lock_keeper.start({"holder": {}, "leased": False, "heartbeats": []}, str(tmp_path / "order"), str(loss))
    (tmp_path / "order").unlink()
    assert not loss.exists()
