import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._model.levels import LEVELS, worst
from ansible_collections.slipway.kube.plugins.module_utils._nodespec.disruption import level_of, validate_rule
from hypothesis import given
from hypothesis import strategies as st

RULES = [
    {"path": "/etc/a/", "action": "reboot"},
    {"path": "/etc/a/b", "action": "None"},
    {"path": "/etc/containerd/config.toml", "action": "restart"},
    {"unit": "db.service", "action": "drain"},
    {"unit": "vm@.service", "action": "drain"},
]


@pytest.mark.parametrize(
    ("files", "units", "level"),
    [
        (["/etc/motd", "/etc/ab"], [], "none"),
        (["/etc/a/c"], [], "reboot"),
        (["/etc/a/b/c"], [], "none"),
        (["/etc/containerd/config.toml"], [], "restart"),
        (["/var/lib/kubelet/config.yaml"], [], "drain"),
        (["/etc/kubernetes/manifests/mine.yaml"], [], "restart"),
        ([], ["web.service"], "restart"),
        ([], ["vm@a.b.service"], "drain"),
        ([], ["web.service", "db.service"], "drain"),
    ],
)
def test_the_longest_path_and_the_exact_unit_decide(files, units, level):
    assert level_of(files, units, RULES) == level


paths = st.lists(st.sampled_from("ab"), min_size=1, max_size=3).map(lambda parts: "/" + "/".join(parts))


@given(st.lists(paths), st.dictionaries(paths, st.sampled_from(LEVELS)))
def test_a_change_is_as_bad_as_its_worst_file_in_any_order_of_rules(files, actions):
    rules = [{"path": path, "action": action} for path, action in actions.items()]
    assert level_of(files, [], rules) == worst(level_of([file], [], rules[::-1]) for file in files)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"path": "/a", "unit": "a.service", "action": "drain"}, "either a path or a unit"),
        ({"path": "/a", "action": None}, "action: is required"),
        ({"path": "/a", "acton": "drain"}, "Did you mean action"),
        ({"action": "drain"}, "either a path or a unit"),
        ({"path": "/a", "action": "reboto"}, "Did you mean reboot"),
        ({"path": "/a/*.conf", "action": "drain"}, "without wildcards"),
        ({"unit": "kubelet", "action": "drain"}, "whole name"),
        ({"unit": "kubelet.servce", "action": "drain"}, "whole name"),
        ({"path": "/etc//a", "action": "drain"}, "absolute"),
    ],
)
def test_a_rule_that_could_never_apply_is_refused(rule, message):
    with pytest.raises(SlipwayError, match=message):
        validate_rule(rule, "test")
