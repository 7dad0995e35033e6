"""Trials and soaks on 3+3 hosts under load, from 1.32 to 1.33. Run by `make lab-test-long`."""

import pytest
from lab_checks import everywhere, leftovers, node_states
from lab_client import (
    assert_refused,
    attempt,
    eventually,
    kill_after,
    lab,
    play,
)
from lab_trials import (
    GATES,
    HOSTS,
    MANIFESTS,
    SERVERS,
    behaviour,
    cluster_at,
    everyone,
    fixed_state,
    under_load,
    when_watching,
)

pytestmark = pytest.mark.long
OLDEST, OLD = "1.32.3", "1.33.4"


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with cluster_at(OLDEST):
        yield


def test_a_trial_and_its_rollback_are_each_finished_after_a_kill_and_keep_every_write():
    before, pods = fixed_state(SERVERS), everywhere(f"cat {MANIFESTS}/*", SERVERS)
    with under_load("w1") as writes:
        kill_after("Check the lock. Next: the trial of 1.33.4 on cp2", "upgrade", seconds=4, version=OLD, trial=True)
        assert "on trial" in play("upgrade", version=OLD, trial="true").output
        assert (behaviour(SERVERS), fixed_state(SERVERS)) == (everyone(OLD, "32"), before)
        writes.of_many_kinds("first")
        kill_after("Check that cp3 serves, before stopping cp2", "rollback", seconds=4)
        play("rollback")
    assert (behaviour(SERVERS), everywhere(f"cat {MANIFESTS}/*", SERVERS)) == (everyone(OLDEST, "32"), pods)
    assert (fixed_state(SERVERS), play("rollback").changed, leftovers()) == (before, 0, [])


def test_a_soak_goes_back_without_a_host_that_it_has_lost():
    cutting = when_watching(lambda: lab("power", "off", "cp3"))
    run = attempt("upgrade", version=OLD, trial_soak=300, node_timeout=90)
    cutting.join()
    assert_refused(run, "was rolled back", "cp3 could not be reached")
    assert behaviour(SERVERS[:2]) == everyone(OLDEST, "32")[:2]
    assert_refused(attempt("rollback"), "cp3 may still be on trial")
    lab("power", "on", "cp3")
    eventually(lambda: node_states()["cp3"].startswith("Ready"), 180)
    play("rollback")
    assert (behaviour(SERVERS), leftovers()) == (everyone(OLDEST, "32"), [])


def test_a_soak_that_passes_commits():
    with under_load("w1"):
        play("upgrade", version=OLD, trial_soak=20, gates=GATES)
    assert (behaviour(SERVERS), node_states()) == (everyone(OLD, "33"), dict.fromkeys(HOSTS, f"Ready v{OLD}"))
    assert_refused(attempt("rollback"), "committed to 1.33", f"before-{OLD}.tar.gz on cp1")
