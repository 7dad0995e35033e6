"""3+3 hosts through a killed upgrade and the loss of a member of etcd, under the fault campaign's watcher."""

import json
import re
import subprocess
import sys
import time

import pytest
from lab_checks import etcd_members, leftovers, node_states
from lab_client import (
    LAB,
    ROOT,
    assert_refused,
    attempt,
    eventually,
    kill_after,
    lab,
    objects,
    play,
    running_lab,
)

OLD, NEW = "1.34.0", "1.34.3"
SERVERS, WORKERS = ["cp1", "cp2", "cp3"], ["w1", "w2", "w3"]


class Watch:
    def __init__(self, folder):
        self.folder = folder
        self.excuse("")

    def excuse(self, victim):
        state = {"victim": victim, "since": time.time(), "ill": "", "floors": {"": 1}, "least_pods": 0}
        (draft := self.folder / "state.new").write_text(json.dumps(state))
        draft.replace(self.folder / "state.json")

    def lines(self, name):
        return path.read_text().splitlines() if (path := self.folder / name).exists() else []

    def assert_unharmed(self, members):
        before = len(self.lines("written"))
        eventually(lambda: len(self.lines("written")) > before + 1)
        assert f"voters={len(members)} down=[]" in self.lines("looks")[-1]
        assert (self.lines("breaches"), etcd_members("cp1"), leftovers()) == ([], members, [])
        assert set(self.lines("written")) <= objects("configmaps").keys()


@pytest.fixture(scope="module")
def watch(tmp_path_factory):
    with running_lab(control_planes=3, workers=3):
        watch = Watch(tmp_path_factory.mktemp("watch"))
        play("bootstrap", version=OLD)
        with subprocess.Popen(
            [LAB, "run", "--", sys.executable, ROOT / "tests/soak/watcher.py", watch.folder]
        ) as watcher:
            try:
                yield watch
            finally:
                watcher.kill()


def test_bootstrap_makes_three_members(watch):
    assert node_states() == dict.fromkeys(SERVERS + WORKERS, f"Ready v{OLD}")
    watch.assert_unharmed(SERVERS)


def test_an_upgrade_that_is_killed_at_the_second_member_finishes(watch):
    wanted = {"version": NEW, "max_unavailable": 2}
    kill_after("Check the lock. Next: cp2's control plane", "upgrade", seconds=10, **wanted)
    assert re.search(rf"Switch w\d, w\d to {NEW}", play("upgrade", **wanted).output)
    assert node_states() == dict.fromkeys(SERVERS + WORKERS, f"Ready v{NEW}")
    watch.assert_unharmed(SERVERS)


def test_a_dead_member_is_removed_and_no_other_may_go_meanwhile(watch):
    watch.excuse("cp3")
    lab("power", "off", "cp3")
    eventually(lambda: node_states()["cp3"].startswith("NotReady"))
    assert_refused(attempt("remove_node", nodes="cp2"), "1 of etcd's 2 members would work")
    play("remove_node", nodes="cp3")
    assert node_states() == dict.fromkeys(SERVERS[:2] + WORKERS, f"Ready v{NEW}")
    watch.assert_unharmed(SERVERS[:2])
