from situations import decide, edit, host_of, running, titles


def plan_reset(situation):
    return decide("reset", situation)


def limited(names, **given):
    situation = running("cp1 cp2 cp3 w1", confirm="kubernetes", **given)
    for host in situation.hosts:
        host.selected = host.name in names
    return situation


def test_the_clusters_name_is_required():
    assert "slipway_confirm=kubernetes" in plan_reset(running("cp1", confirm="true")).problems[0]


def test_part_of_a_control_plane_is_refused():
    assert "would cost etcd a member" in plan_reset(limited(["cp1"])).problems[0]


def test_a_single_worker_leaves_in_good_order():
    assert titles(plan_reset(limited(["w1"]))) == [
        "Drain w1",
        "Check the lock. Next: the reset of w1",
        "Reset w1",
        "Remove the Node w1",
    ]


def test_a_host_of_another_cluster_is_refused():
    situation = running("cp1 w1", confirm="kubernetes")
    edit(host_of(situation, "w1").facts, ca="theirs")
    assert "w1: belongs to another cluster" in plan_reset(situation).problems[0]


def test_a_reset_that_was_cut_short_goes_on():
    situation = running("cp1 w1", confirm="kubernetes")
    situation.live = None
    edit(host_of(situation, "cp1").facts, ca=None, record=None, traces=False, joined=False, components={})
    plan = plan_reset(situation)
    assert (plan.problems, list(plan.work)) == ([], ["w1"])


def test_control_plane_nodes_that_the_inventory_lacks_keep_their_quorum():
    situation = running("cp1 cp2 cp3", confirm="kubernetes")
    del situation.hosts[0]
    assert "without cp1 would cost etcd" in plan_reset(situation).problems[0]


def test_a_worker_is_not_reset_undrained():
    situation = limited(["w1"])
    situation.live, situation.api_error = None, "refused"
    assert "cannot be drained" in plan_reset(situation).problems[0]
