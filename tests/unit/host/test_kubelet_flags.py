import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._node.kubeadm import kubelet_flags

PRESENT = 'KUBELET_KUBEADM_ARGS="--node-ip=10.0.0.1 --v=1 --by-hand"\n'


@pytest.fixture(autouse=True)
def effective_flags(monkeypatch):
    monkeypatch.setattr(kubelet_flags.installation, "flag_files", lambda: ['KUBELET_EXTRA_ARGS="--max-pods 9 --a"'])
    monkeypatch.setattr(kubelet_flags.installation, "uncommented", str)


def merge(given_before=(), **wanted):
    flags = [{"name": name.replace("_", "-"), "value": value} for name, value in wanted.items()]
    return kubelet_flags.merge(PRESENT, flags, given_before)


def test_only_what_the_inventory_gave_is_dropped():
    assert merge() == merge(["v"], v="1") == merge(max_pods="9") == PRESENT
    assert merge(["v"]) == 'KUBELET_KUBEADM_ARGS="--node-ip=10.0.0.1 --by-hand"\n'
    assert merge(v="2") == 'KUBELET_KUBEADM_ARGS="--node-ip=10.0.0.1 --by-hand --v=2"\n'


@pytest.mark.parametrize(
    ("wanted", "cause"), [({"max_pods": "8"}, "overrules"), ({"v": "$(id)"}, "a space or a quote")]
)
def test_a_flag_that_would_not_arrive_is_refused(wanted, cause):
    with pytest.raises(SlipwayError, match=cause):
        merge(**wanted)


def test_a_flag_that_lasts_from_the_join_cannot_be_dropped(host, monkeypatch):
    monkeypatch.setattr(kubelet_flags.installation, "kubelet_flag", {"root-dir": "/data"}.get)
    kubelet_flags.note_at_join([], ["root-dir"])
    kubelet_flags.note_given(["v"])
    kubelet_flags.refuse_edits({"root-dir": ["/data"]})
    with pytest.raises(SlipwayError, match="--root-dir cannot change"):
        kubelet_flags.refuse_edits({})
