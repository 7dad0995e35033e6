import contextlib
from types import SimpleNamespace

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._node import running_reset


def test_a_look_at_the_host_waits_only_while_a_reset_runs_and_not_for_ever(monkeypatch, tmp_path):
    sleeps, first = [], contextlib.ExitStack()

    def sleep(seconds):
        sleeps.append(seconds)
        if len(sleeps) == 3:
            first.close()

    monkeypatch.setattr(running_reset, "_LOCK", str(tmp_path / "lock"))
    monkeypatch.setattr(running_reset, "time", SimpleNamespace(monotonic=lambda: len(sleeps), sleep=sleep))
    running_reset.await_end()
    assert (sleeps, list(tmp_path.iterdir())) == ([], [])
    first.enter_context(running_reset.announce())
    running_reset.await_end()
    assert len(sleeps) == 3
    with running_reset.announce(), pytest.raises(SlipwayError, match="still erasing"):
        running_reset.await_end()
    assert len(sleeps) == 123
