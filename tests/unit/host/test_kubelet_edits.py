import yaml
from ansible_collections.slipway.kube.plugins.module_utils._node.kubeadm.kubelet_edits import merge
from hypothesis import given
from hypothesis import strategies as st

VALUES = st.one_of(st.integers(1, 3), st.just(["a", {"b": "c"}]), st.just("a: long text " * 9))
SETTINGS = st.fixed_dictionaries(
    {}, optional={"maxPods": VALUES, "port": VALUES, "hard": st.dictionaries(st.sampled_from(["a.b", "c"]), VALUES)}
)


def text(settings):
    return yaml.safe_dump({"kind": "KubeletConfiguration", **settings})


@given(SETTINGS, SETTINGS)
def test_the_clusters_settings_win_and_the_nodes_others_stay(cluster, node):
    cluster, node = (yaml.safe_load(str(each)) for each in (cluster, node))
    merged = merge(text(cluster), text(node), [])
    found = yaml.safe_load(merged.text)
    assert found.pop("hard", {}) == {**node.pop("hard", {}), **cluster.get("hard", {})}
    assert found == {"kind": "KubeletConfiguration", **node, **{k: v for k, v in cluster.items() if k != "hard"}}
    assert merge(text(cluster), merged.text, merged.given).text == merged.text


def test_a_setting_that_the_cluster_gave_and_has_dropped_goes():
    trial = merge(text({"maxPods": 5}), text({}), [])
    assert merge(text({}), trial.text, trial.given).text == text({})


def test_a_line_added_by_hand_is_no_drift():
    present = text({"syncFrequency": "0s"}).replace("0s", "9s") + "# For the big nodes.\nmaxPods: 200\n"
    assert merge(text({"syncFrequency": "0s"}), present, [])[:2] == (present, ["maxPods", "syncFrequency"])
