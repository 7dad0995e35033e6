import pytest
from ansible_collections.slipway.kube.plugins.module_utils._jobs.patch import plan_patch
from ansible_collections.slipway.kube.plugins.module_utils._jobs.upgrade.planner import plan_upgrade
from ansible_collections.slipway.kube.plugins.module_utils._kube import quorum
from ansible_collections.slipway.kube.plugins.module_utils._model.drift_check import DriftCheck
from ansible_collections.slipway.kube.plugins.module_utils._node.install.package_releases import repointed
from ansible_collections.slipway.kube.plugins.module_utils._node.kubeadm.patches import differing, keys_of
from situations import edit, etcd_members, host_of, running


def foreign(names="cp1 w1", at="1.33.4", package=False, **given):
    situation = running(names, at=at, **given)
    programs = {
        name: {"path": f"/opt/bin/{name}", "version": at, "package": name if package else None}
        for name in ("kubeadm", "kubelet")
    }
    for host in situation.hosts:
        found = {
            "binaries": dict(programs),
            "runtime": "crio",
            "kubelet_config": "/k",
            "fails_on_cgroup_v1": None,
            "patches": "/p",
        }
        edit(host.facts, record=None, migrated=None, installation=found, patches=found["patches"])
    return situation


@pytest.mark.parametrize(("package", "ways"), [(True, ["package", "package"]), (False, ["url", "copy"])])
def test_programs_come_the_way_they_came_and_no_configuration_is_written(package, ways):
    plan = plan_upgrade(foreign(version="1.34.3", package=package))
    assert [step.configurations for step in plan.steps if step.runner == "switch"] == [{}, {}]
    kubelets = [each for each in plan.work["w1"]["downloads"] if each["name"] == "kubelet"]
    assert [next(way for way in ("package", "copy", "url") if way in each) for each in kubelets] == ways
    assert {step.patches for step in plan.steps if step.runner == "kubeadm"} == {"/p"}


@pytest.mark.parametrize(
    ("at", "version", "addons", "problem"),
    [
        ("1.30.3", "1.31.4", {"coredns": "own"}, "would overwrite the cluster's own coredns"),
        ("1.30.3", "1.31.4", {"coredns": "absent"}, ""),
        ("1.30.3", "1.31.4", {"kube-proxy": "dormant"}, "would bring kube-proxy back"),
        ("1.33.4", "1.34.3", {"kube-proxy": "pinned"}, "named by a digest"),
        ("1.33.4", "1.34.3", {"kube-proxy": "own"}, ""),
    ],
)
def test_an_add_on_is_kept_or_blocks(at, version, addons, problem):
    situation = foreign(at=at, version=version)
    situation.live.addons = addons
    assert [problem in each for each in plan_upgrade(situation).problems] == [True] * bool(problem)


def test_a_kubelet_from_another_package_blocks():
    situation = foreign(version="1.34.3")
    host_of(situation, "w1").installation["binaries"]["kubelet"] = {"path": "/k", "version": "1.33.4", "package": "k8s"}
    assert "belongs to the package k8s" in plan_upgrade(situation).problems[0]


def with_external_etcd(down="", **given):
    situation = foreign("cp1 w1 w2 w3 w4", **given)
    members = [
        {**each, "name": f"etcd-{each['name']}", "healthy": each["name"] != down} for each in etcd_members("cp1 w2 w3")
    ]
    edit(host_of(situation, "cp1").facts, external_etcd=True, etcd_members=members)
    return situation


def test_an_external_member_that_is_down_blocks_an_upgrade_and_protects_the_others():
    situation = with_external_etcd(down="w2", version="1.34.3")
    assert "external member etcd-w2" in plan_upgrade(situation).problems[0]
    assert "quorum needs 2" in quorum.obstacle(situation, host_of(situation, "w3"))
    assert quorum.obstacle(situation, host_of(situation, "w2")) == ""


def test_workers_that_run_etcd_reboot_alone():
    situation = with_external_etcd(max_unavailable="100%")
    situation.drift_checked = True
    for host in situation.hosts[1:]:
        host.drift_check = DriftCheck(os={"packages": ["a"], "held": [], "reboot": True, "boot_problems": []})
    batches = [list(step.hosts) for step in plan_patch(situation).steps if step.kind == "os_reboot"]
    assert sorted(batches) == [["w1"], ["w2"], ["w3"], ["w4"]]


@pytest.mark.parametrize(
    ("line", "follows"),
    [
        ("deb [signed-by=/k/v1.33/k.gpg] https://example.com/core:/stable:/vNN/deb/ /", True),
        ("URIs: https://example.com/kubernetes/vNN/deb/", True),
        ("baseurl=https://example.com/core:/stable:/vNN/rpm/", True),
        ("deb https://k8s.example.com/addons:/cri-o:/stable:/vNN/deb/ /", False),
        ("# deb https://example.com/core:/stable:/vNN/deb/ /", False),
        ("deb https://example.com/other/vNN/deb/ /", False),
    ],
)
def test_only_the_kubernetes_repository_follows_the_minor(line, follows):
    assert repointed(line.replace("NN", "1.33"), "1.34") == line.replace("NN", "1.34" if follows else "1.33")


def test_a_hand_edit_is_named_without_its_value():
    assert keys_of(differing("- --token=hunter2\n- --v=1\nimage: a:1\n", "- --v=1\nimage: a:2\n")) == ["--token"]
