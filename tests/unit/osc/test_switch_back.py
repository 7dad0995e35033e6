import json
from functools import partial

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._node.kubeadm import kubelet_state, switch_back
from ansible_collections.slipway.kube.plugins.module_utils._node.osc import applied, apply


def files(version, *others):
    texts = {"/etc/slipway/node.json": json.dumps({"versions": {"kubelet": version}}), **dict.fromkeys(others, "")}
    return [{"path": path, "content": {"inline": {"data": text}}} for path, text in texts.items()]


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_failed_switch_takes_its_drift_back(host, monkeypatch, tmp_path, interrupted):
    root, old = str(host.root), {"kubelet": "1.33.4"}
    monkeypatch.setattr(kubelet_state, "SAVED", str(tmp_path / "saved.json"))
    monkeypatch.setattr(applied, "versions", partial(applied.versions, root))
    monkeypatch.setattr(switch_back, "apply", partial(apply.apply, root=root))
    monkeypatch.setattr(switch_back, "opened", lambda _root, name, check_mode: apply.opened(root, name, check_mode))
    host.apply(files=files("1.33.4", "/etc/old"))
    before = host.tree()
    switch_back.save(old)
    assert not switch_back.put_back(old)
    host.apply(files=files("1.34.3", "/etc/drift"))
    if interrupted:
        switch_back.save(old)
    assert switch_back.put_back(old)
    assert host.tree() == before
