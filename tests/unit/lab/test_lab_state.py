from __future__ import annotations

import os

import pytest
from ansible_collections.slipway.kube.tests.lab.slipway_lab import cache, paths, processes
from ansible_collections.slipway.kube.tests.lab.slipway_lab.system import LabError


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    for module, name in ((paths, "LOGS"), (paths, "PROCESSES"), (cache, "PIECES"), (cache, "SCRATCH")):
        monkeypatch.setattr(module, name, tmp_path / name)


@pytest.fixture
def sleeper():
    processes.start("sleeper", ["sleep", "60"])
    yield processes.pid_of("sleeper")
    processes.stop("sleeper")


def test_a_recorded_process_is_stopped(sleeper):
    assert processes.running() == ["sleeper"]
    processes.stop("sleeper")
    assert processes.identity(sleeper) is None
    assert processes.running() == []


def test_a_reused_process_id_is_left_alone(sleeper):
    pid, started, boot = processes.identity(sleeper).split()
    (paths.PROCESSES / "earlier").write_text(f"{pid} {int(started) - 1} {boot}")
    processes.stop("earlier")
    assert processes.running() == ["sleeper"]


def test_a_failed_piece_is_built_again_and_a_finished_one_is_not():
    def fail(draft):
        (draft / "half").touch()
        raise LabError("no route")

    with pytest.raises(LabError):
        cache.ensure("piece", fail)
    assert not cache.piece("piece").exists()
    cache.ensure("piece", lambda draft: (draft / "whole").touch())
    cache.ensure("piece", fail)
    assert os.listdir(cache.piece("piece")) == ["whole"]
