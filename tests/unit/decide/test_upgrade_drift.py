import pytest
from ansible_collections.slipway.kube.plugins.module_utils._jobs.upgrade.planner import plan_upgrade
from ansible_collections.slipway.kube.plugins.module_utils._node.osc import applied
from ansible_collections.slipway.kube.plugins.module_utils._node.osc.apply import apply
from ansible_collections.slipway.kube.plugins.module_utils._nodespec import layout
from ansible_collections.slipway.kube.plugins.module_utils._nodespec.node_config import node_config
from ansible_collections.slipway.kube.plugins.module_utils._osc.document import merge
from situations import edit, host_of, running


def document(path):
    return {"spec": {"files": [{"path": path, "content": {"inline": {"data": "text"}}}]}}


@pytest.fixture
def plan(tmp_path):
    """w1 was built with /etc/old."""

    def make(interrupted=False, **now):
        situation = running("cp1 cp2 cp3 w1", version="1.34.3", os_configs=[document("/etc/old")])
        host = host_of(situation, "w1")
        apply(merge(node_config(host, layout.of_members(situation), host.versions)), str(tmp_path), name="node")
        edit(host.facts, applied=applied.describe(str(tmp_path)))
        # Nothing starts below a root folder.
        host.facts.applied["started"] = dict.fromkeys(host.facts.applied["started"], True)
        if interrupted:
            host.facts.applied["files"]["/usr/local/bin/kubelet"] = "/opt/slipway/kubelet-1.34.3/bin/kubelet"
        edit(host.settings, **now)
        return plan_upgrade(situation)

    return make


def checked(plan):
    switches = [step.configurations for step in plan.steps if step.runner == "switch"]
    return [(name, side) for each in switches for name in each for side in each[name] if "checks" in each[name][side]]


def test_a_new_runtime_is_checked_but_is_no_drift(plan):
    result = plan(containerd_version="2.3.99")
    assert (result.warnings, checked(result)) == ([], [("w1", "new")])


def test_drift_is_announced_and_its_node_checked(plan):
    result = plan(os_configs=[document("/etc/new")])
    (warning,) = result.warnings
    assert warning.startswith("w1: has drifted, so the upgrade will also change /etc/new; remove /etc/old. ")
    assert (result.problems, checked(result)) == ([], [("w1", "new")])


def test_a_reboot_is_left_for_configure(plan):
    result = plan(os_configs=[], disruption_rules=[{"path": "/etc/old", "action": "reboot"}])
    assert "w1: its drift needs a reboot" in result.warnings[1]


def test_a_switch_that_was_cut_short_is_no_drift(plan):
    assert plan(interrupted=True).warnings == []


def test_a_file_that_the_control_plane_names_is_not_dropped(plan, tmp_path):
    (folder := tmp_path / "etc/kubernetes/manifests").mkdir(parents=True)
    (folder / "kube-apiserver.yaml").write_text("- --audit-policy-file=/etc/old\n")
    assert "kube-apiserver still names /etc/old" in plan(os_configs=[]).problems[0]


@pytest.mark.parametrize(("flag", "blocked"), [("audit-policy-file", False), ("encryption-provider-config", True)])
def test_a_named_file_may_change_on_the_way_but_not_the_keys(plan, tmp_path, flag, blocked):
    (folder := tmp_path / "etc/kubernetes/manifests").mkdir(parents=True)
    (folder / "kube-apiserver.yaml").write_text(f"- --{flag}=/etc/old\n")
    changed = document("/etc/old")
    changed["spec"]["files"][0]["content"]["inline"]["data"] = "other"
    result = plan(os_configs=[changed])
    assert ["Run slipway.kube.configure first" in each for each in result.problems] == [True] * blocked
    assert "restart or stop kube-apiserver" in result.warnings[0]


def test_a_registrys_tls_that_the_new_containerd_would_ignore_is_refused_in_the_plan(plan, tmp_path):
    (path := tmp_path / "etc/containerd/config.toml").parent.mkdir(parents=True)
    path.write_text('version = 2\n[plugins."io.containerd.grpc.v1.cri".registry.configs."r.test".tls]\nca_file = "/ca"')
    assert plan(containerd_version="1.7.28", ignore_preflight_errors=["RuntimeDowngrade"]).problems == []
    assert "containerd 2 ignores registry.configs.r.test.tls" in plan().problems[0]
