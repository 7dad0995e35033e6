"""One control-plane host and three workers, from bare hosts and back."""

import json
import re
import stat

import pytest
from lab_checks import check_network, everywhere, footprint, leftovers, node_states, started
from lab_client import (
    as_users_see_it,
    assert_refused,
    attempt,
    deploy_web,
    eventually,
    inventory,
    kill_after,
    kubectl,
    lab,
    objects,
    play,
    requests_from,
    running_lab,
    sh,
)
from lab_configs import file, os_configs, service

OLD, NEW = "1.33.4", "1.34.3"
GATE = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
HOSTS = ["cp1", "w1", "w2", "w3"]
EARLY = ("--limit", "!w3")


@pytest.fixture(scope="module", autouse=True)
def bare():
    with running_lab(control_planes=1, workers=3):
        yield {host: footprint(host) for host in HOSTS}


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"version": 1.345}, "slipway_version is the number 1.345"),
        ({"version": "1.33.99"}, "the mirror lacks http://10.77.0.1/kubernetes/v1.33.99"),
        ({"version": "1.36"}, "stable-1.36.txt"),
        ({"versoin": OLD}, "slipway_versoin is not a variable of slipway.kube. Did you mean slipway_version?"),
        ({}, "slipway_version is not set"),
        ({"version": OLD, "os_configs": ["absent.yml"]}, "slipway_os_configs[0]: there is no file"),
    ],
)
def test_bad_input_is_refused_by_name(bare, variables, cause):
    assert_refused(attempt("bootstrap", **variables), cause)
    assert footprint("cp1") == bare["cp1"]


def test_an_empty_control_plane_is_refused(edited_inventory):
    options = edited_inventory(lambda groups: groups["kube_control_plane"].clear())
    assert_refused(attempt("bootstrap", *options, version=OLD), "kube_control_plane is empty")


def test_a_wrong_checksum_changes_no_host(bare, publish):
    publish(f"kubernetes/v{OLD}/bin/linux/amd64/kubelet.sha256", "0" * 64)
    assert_refused(attempt("bootstrap", "--limit", "cp1,w1", version=OLD), "wrong checksum for", "/kubelet")
    assert {host: footprint(host) for host in HOSTS} == bare


def test_preflight_reports_every_problem_together(edited_inventory):
    sh("w1", "systemd-run --unit=squatter python3 -m http.server 10250")
    ufw = "touch /usr/sbin/ufw; echo ENABLED=yes >/etc/ufw/ufw.conf; echo DEFAULT_OUTPUT_POLICY=DROP >/etc/default/ufw"
    sh("w2", f"ip address add 10.244.7.1/24 dev eth0; {ufw}")
    options = edited_inventory(lambda groups: groups["kube_node"]["w3"].update(slipway_address="192.0.2.0/24"))
    run = attempt("bootstrap", *options, version=OLD)
    sh("w1", "systemctl stop squatter")
    sh("w2", "ip address del 10.244.7.1/24 dev eth0; rm /etc/ufw/ufw.conf /usr/sbin/ufw /etc/default/ufw")
    assert_refused(
        run,
        "w1: port 10250 is in use",
        "w2: slipway_pod_subnets 10.244.0.0/16 overlaps the host's network 10.244.7.0/24",
        "w2: ufw denies outgoing traffic",
        "w3: no address matches slipway_address 192.0.2.0/24",
    )


def test_check_mode_on_bare_hosts(bare):
    with as_users_see_it():
        run = play("bootstrap", "--check", "--diff", version="1.33")
    assert f"Create the cluster at {OLD}, on cp1." in run.output
    assert run.output.count("+++ after: /etc/systemd/system/kubelet.service ") == 1
    assert f"On {', '.join(HOSTS)}:" in run.output
    assert {host: footprint(host) for host in HOSTS} == bare


def test_a_killed_bootstrap_completes(tmp_path):
    kill_after("Take each step", "bootstrap", *EARLY, seconds=3, version=OLD)
    kill_after("Start joining w1", "bootstrap", *EARLY, version=OLD)
    kubeconfig = tmp_path / "new" / "admin.conf"
    run = play("bootstrap", *EARLY, "-vvvv", "--diff", version=OLD, kubeconfig=str(kubeconfig))
    assert node_states() == dict.fromkeys(["cp1", "w1", "w2"], f"Ready v{OLD}")
    assert leftovers() == []
    assert not re.search(r"\b[a-z0-9]{6}\.[a-z0-9]{16}\b|PRIVATE KEY|LS0tLS1CRUdJTi", run.output)
    assert stat.S_IMODE(kubeconfig.stat().st_mode) == 0o600
    assert "cp1" in lab("run", "--", "kubectl", f"--kubeconfig={kubeconfig}", "get", "nodes")
    assert "3 of 3 nodes are Ready" in play("status", kubeconfig=str(kubeconfig)).output


def test_a_host_joins_when_listed_first_and_another_is_down(edited_inventory):
    def newcomer_first(groups):
        workers = groups["kube_node"]
        for name in ("w1", "w2"):
            workers[name] = workers.pop(name)
        workers["w3"].update(slipway_pool="blue", slipway_zone="east")

    lab("power", "off", "w2")
    run = play("bootstrap", *edited_inventory(newcomer_first), "-vvv", version=OLD)
    lab("power", "on", "w2")
    assert re.search("w2 was left as it is: .*(No route to host|timed out)", run.output), run
    assert 0 < run.module_runs(inventory()["all"]["children"]["kube_node"]["hosts"]["w3"]["ansible_host"]) <= 15
    labels = objects("nodes")["w3"]["metadata"]["labels"]
    assert (labels["slipway.kube/pool"], labels["topology.kubernetes.io/zone"]) == ("blue", "east")


def proxy_classes():
    pods = objects("pods", "--namespace=kube-system", "--selector=k8s-app=kube-proxy")
    return {pod["status"]["qosClass"] for pod in pods.values()}


def test_pods_services_and_dns_work_across_nodes():
    check_network()
    assert proxy_classes() == {"Burstable"}


def test_the_sandbox_image_is_kubeadms_and_pinned():
    sandbox = next(
        name for name in sh("w1", f"kubeadm config images list --kubernetes-version {OLD}").split() if "pause" in name
    )
    assert "io.cri-containerd.pinned=pinned" in sh("w1", f"ctr -n k8s.io images list name=={sandbox}")


def test_a_second_run_changes_nothing():
    run = play("bootstrap", "-vvv", version=OLD)
    assert run.changed == 0, run
    assert 0 < run.module_runs(inventory()["all"]["children"]["kube_node"]["hosts"]["w1"]["ansible_host"]) <= 5
    assert play("bootstrap", "--check", version=OLD).changed == 0


def test_drift_is_shown_and_repaired_with_one_restart():
    units = ("containerd", "kubelet", "slipway-haproxy", "slipway-routes")
    sh("w1", "echo '# by hand' >>/etc/systemd/system/kubelet.service")
    before = started("w1", *units)
    assert "-# by hand" in play("bootstrap", "--check", "--diff").output
    assert started("w1", *units) == before
    assert re.search(r"Configure w1.*\nchanged", play("bootstrap").output)
    assert [unit for unit, value in started("w1", *units).items() if value != before[unit]] == ["kubelet"]
    assert "by hand" not in sh("w1", "cat /etc/systemd/system/kubelet.service")


def test_configure_stops_at_a_bad_unit_and_status_shows_drift():
    workers = ["w1", "w2", "w3"]
    stopped = attempt("configure", os_configs=os_configs(file("/etc/mine", "new"), service("mine", "/bin/false")))
    assert_refused(stopped, "w1: mine.service did not", "rolled back")
    assert everywhere("ls /etc/mine", workers) == [""] * 3
    play("configure", "--limit=w1", os_configs=os_configs(file("/etc/mine", "new")))
    run = play("status")
    assert "w1: has drifted. configure would remove /etc/mine (disruption none)" in run.output, run
    assert run.changed == 0
    play("configure", "--limit=w1")
    assert (everywhere("ls /etc/mine", workers), leftovers()) == ([""] * 3, [])
    assert play("patch", "--limit=w1").changed == 0


def test_bootstrap_points_to_upgrade():
    assert_refused(attempt("bootstrap", version=NEW), "run slipway.kube.upgrade")


def test_blockers_are_found_together_before_any_change():
    deploy_web()
    kubectl("run", "loose", "--image=lab.test/web", "--env=DRAIN_SECONDS=0")
    kubectl("patch", "pdb", "web", "-p", '{"spec": {"minAvailable": 3}}')
    sh("w2", "echo KUBELET_EXTRA_ARGS=--register-schedulable=true >/etc/default/kubelet")
    sh("cp1", "echo '# by hand' >>/etc/kubernetes/manifests/kube-scheduler.yaml")
    before = footprint("w1")
    causes = ("default/loose", "default/web", "reject --register-schedulable", "hand edits to /etc/kubernetes", "hash")
    for job in ("plan", "upgrade"):
        assert_refused(attempt(job, version=NEW, plan_hash="0"), *causes)
    assert footprint("w1") == before
    kubectl("delete", "pod", "loose")
    kubectl("patch", "pdb", "web", "-p", '{"spec": {"minAvailable": 2}}')
    # In place: the kubelet would take sed's temporary file for a manifest, and restart the scheduler.
    sh("cp1", "truncate --size=-10 /etc/kubernetes/manifests/kube-scheduler.yaml")
    eventually(lambda: "unhealthy" not in play("status").output)


def stop_at_a_failing_hook_and_a_shut_gate(hook):
    for no_log in (False, True):
        hook.write_text(
            json.dumps([{"ansible.builtin.shell": "echo $((600 + 66))-refused >&2; false", "no_log": no_log}])
        )
        stopped = attempt("upgrade", "--limit=w2", version=NEW, before_node=str(hook))
        assert_refused(stopped, "slipway_before_node failed for w2")
        assert ('"  666-refused"' in stopped.output, "666-refused" in stopped.output) == (not no_log, not no_log)
    shut = attempt("upgrade", version=NEW, gates=[{**GATE, "expression": "spec.paused"}], gate_timeout=1)
    assert_refused(shut, "After 1 s, the gate on Deployment web is shut")
    assert (node_states()["w2"], leftovers()) == (f"Ready v{OLD}", [])


def test_an_upgrade_in_parts_rolls_back_a_broken_kubelet_and_fails_no_request(tmp_path, edited_inventory):
    hook = tmp_path / "hook.yml"
    hook.write_text("- ansible.builtin.shell: echo {{ slipway_node }} $(kubelet --version) >>/tmp/hook\n")
    hooks = {"before_node": str(hook), "after_node": str(hook)}
    heedless = {"version": NEW, "ignore_preflight_errors": "SystemVerification,KubeletFlags"}
    approved = re.search(r"Plan hash: (\w+)", play("plan", **heedless, control_plane_only=True).output)[1]
    closed = {"ansible_port": 23, "ansible_control_path": "none"}
    without_w3 = edited_inventory(lambda groups: groups["kube_node"]["w3"].update(closed))
    with requests_from("cp1") as load:
        play("upgrade", **heedless, control_plane_only=True, plan_hash=approved)
        assert node_states() == {**dict.fromkeys(HOSTS, f"Ready v{OLD}"), "cp1": f"Ready v{NEW}"}
        stopped = attempt("upgrade", "--limit=w2", **heedless)
        assert_refused(stopped, "unknown flag: --register-schedulable", "w2 went back to the old kubelet")
        assert "has drifted" not in stopped.output
        assert node_states()["w2"] == f"Ready v{OLD}"
        assert leftovers() == []
        sh("w2", "rm /etc/default/kubelet")
        stop_at_a_failing_hook_and_a_shut_gate(tmp_path / "failing.yml")
        kubectl("cordon", "w1")
        assert_refused(attempt("upgrade", *without_w3, version=NEW, **hooks), "is incomplete", "w3 is Unreachable")
        states = node_states()
        assert (states["w1"], states["w3"]) == (f"Ready,SchedulingDisabled v{NEW}", f"Ready v{OLD}")
        kubectl("uncordon", "w1")
        play("upgrade", version=NEW, gates=[{**GATE, "expression": "status.readyReplicas == `3`"}])
    assert len(load) == 1, load
    assert re.fullmatch(r"Failed requests: 0 of \d{3,}", load[0])
    assert node_states() == dict.fromkeys(HOSTS, f"Ready v{NEW}")
    assert json.loads(kubectl("get", "--raw", "/version"))["gitVersion"] == f"v{NEW}"
    assert sh("w2", "cat /tmp/hook").splitlines() == [f"w2 Kubernetes v{OLD}", f"w2 Kubernetes v{NEW}"]
    assert sh("cp1", f"stat -c %a /var/lib/slipway/snapshots/*before-{NEW}.tar.gz") == "600"
    assert "pinned=pinned" in sh("w1", "ctr -n k8s.io images list name==registry.k8s.io/pause:3.10.1")
    assert leftovers() == []


def test_after_the_upgrade_nothing_is_left_to_change():
    assert play("upgrade", version=NEW).changed == 0
    assert proxy_classes() == {"Burstable"}
    assert play("bootstrap", version=NEW).changed == 0
    assert_refused(attempt("upgrade", version=OLD), "downgrade")


def test_remediate_keeps_to_its_limit_and_restarts_what_is_dead():
    assert play("remediate").changed == 0
    sh("w1", "systemctl stop kubelet")
    sh("w2", "systemctl stop containerd")
    eventually(lambda: sum(state.startswith("NotReady") for state in node_states().values()) == 2)
    table = play("status").output
    assert re.search(r"w1 +worker +NotReady .* kubelet inactive", table), table
    assert play("remediate").changed == 0
    restricted = play("remediate", unhealthy_after=0)
    assert restricted.changed == 0
    assert "2 of 4 targets are not healthy" in restricted.output
    play("remediate", unhealthy_after=0, max_unhealthy="50%")
    assert node_states() == dict.fromkeys(HOSTS, f"Ready v{NEW}")


def test_reset_needs_the_name_and_leaves_bare_hosts(bare):
    assert_refused(attempt("reset"), "slipway_confirm=kubernetes")
    assert_refused(attempt("reset", confirm="other"), "slipway_confirm=kubernetes")
    play("reset", "--limit", "w3", confirm="kubernetes")
    assert sorted(node_states()) == ["cp1", "w1", "w2"]
    play("reset", confirm="kubernetes")
    assert [line for host in HOSTS for line in set(footprint(host)) ^ set(bare[host])] == []
    assert play("reset", confirm="kubernetes").changed == 0
