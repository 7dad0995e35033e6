from dataclasses import replace

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._api.addon_objects import _changes, _refusal, unavailable
from ansible_collections.slipway.kube.plugins.module_utils._api.client.connection import ApiError
from ansible_collections.slipway.kube.plugins.module_utils._model.addon_objects import AddonState, entry_for, key_of
from ansible_collections.slipway.kube.plugins.module_utils._model.plan import Plan
from ansible_collections.slipway.kube.plugins.module_utils._rollout.addon_steps import converge
from hypothesis import given
from hypothesis import strategies as st
from situations import edit, running


def thing(kind, name="a", api="v1", **fields):
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name}, **fields}


NETWORK = thing("DaemonSet", "cni", spec={"volumes": [{"hostPath": {"path": "/etc/cni/net.d"}}]})
THINGS = [*map(thing, ("Widget", "Deployment", "Secret", "Namespace", "PersistentVolumeClaim")), NETWORK]


def decide(wanted, earlier=(), created=True, unfinished=False, **given):
    situation, plan = running("cp1", **given), Plan()
    edit(situation.settings, addons=wanted)
    state = AddonState(cluster_wide={"Namespace."})
    applied = [{**entry_for(each, state), "created": created} for each in earlier]
    keys = set(map(key_of, applied))
    situation.live.addon_state = replace(
        state, applied=applied, unfinished=unfinished, present=keys, changes={key: [] for key in keys}
    )
    return next(iter(converge(situation, plan)), None), plan


def kinds(entries):
    return [entry["kind"] for entry in entries]


def test_objects_come_after_what_they_need():
    assert kinds(decide(THINGS[:4])[0].documents) == ["Namespace", "Secret", "Deployment", "Widget"]


def test_an_unset_variable_prunes_nothing_and_a_second_run_changes_nothing():
    assert (decide(None, THINGS)[0], decide(THINGS, THINGS)[0]) == (None, None)
    assert decide(THINGS, THINGS, unfinished=True)[0].pruned == []


@given(st.lists(st.sampled_from(THINGS), unique_by=str), st.booleans())
def test_nothing_precious_or_foreign_goes_without_consent(wanted, created):
    step, _plan = decide(wanted, THINGS, created)
    harmless = [each["kind"] for each in THINGS[:3] if each not in wanted]
    assert kinds(step.pruned if step else []) == (harmless if created and NETWORK in wanted else [])


def test_consent_names_each_object():
    step, plan = decide([], THINGS, prune="DaemonSet/default/cni,Namespace/a,PersistentVolumeClaim/other/a")
    assert (kinds(step.kept), "PersistentVolumeClaim/default/a, which stays" in plan.warnings[0]) == (
        ["PersistentVolumeClaim"],
        True,
    )


def test_a_database_waits_with_its_namespace_and_a_namespace_in_use_is_never_pruned():
    namespace, database = thing("Namespace", "default"), thing("Cluster", api="db.io/v1")
    assert decide([], [namespace, database])[0] is None
    assert "cannot be pruned" in decide([database], [namespace, database], prune="Namespace/default")[1].problems[0]


def test_a_charts_uninstall_job_is_refused():
    job = thing("Job")
    job["metadata"]["annotations"] = {"helm.sh/hook": "pre-delete"}
    assert "--no-hooks" in decide([job])[1].problems[0]


@pytest.mark.parametrize(
    "error",
    [
        ApiError("planted", 422, {"details": {"causes": [{"field": ".spec.a", "message": "planted"}]}}),
        ApiError("failed to create typed patch object (a): .spec.a: expected string, got {Value:planted}", 500),
    ],
)
def test_a_refusal_names_the_field_and_not_its_value(error):
    words = _refusal(entry_for(thing("Job"), AddonState()), error)
    assert (".spec.a" in words, "planted" in words) == (True, False)


def test_another_version_of_its_api_is_the_same_object():
    assert decide([thing("Widget", api="a.io/v2")], [thing("Widget", api="a.io/v1")])[0].pruned == []


def test_an_object_that_is_listed_twice_is_refused():
    assert "2 times" in decide([THINGS[0], THINGS[0]])[1].problems[0]


def test_a_change_shows_numbers_and_images_but_no_other_text():
    old, new = ({"n": n, "c": [{"image": f"a:{n}", "env": f"secret{n}"}], "status": n} for n in (1, 2))
    assert list(_changes(old, new, "", "Deployment")) == ["c[0].env", "c[0].image from a:1 to a:2", "n from 1 to 2"]


@pytest.mark.parametrize(("pods", "available", "done"), [(2, 1, False), (1, 0, False), (1, 1, True)])
def test_an_old_pod_does_not_make_a_rollout_available(pods, available, done):
    status = {"observedGeneration": 2, "replicas": pods, "updatedReplicas": 1, "availableReplicas": available}
    found = thing("Deployment", api="apps/v1", spec={"replicas": 1}, status=status)
    found["metadata"].update(namespace="a", generation=2)
    assert (unavailable(found) == "") == done


@pytest.mark.parametrize(("consent", "pruned"), [([], []), (["ConfigMap/default/old"], ["ConfigMap"])])
def test_the_pod_networks_manifests_are_pruned_only_with_consent(consent, pruned):
    old, situation = thing("ConfigMap", "old"), running("cp1", cni_manifests=[NETWORK], prune=consent)
    state = situation.live.addon_state
    state.applied = [
        {**entry_for(each, state), "created": True, "pod_network": each is old} for each in (old, THINGS[1])
    ]
    [step] = converge(situation, Plan())
    assert (step.documents, kinds(step.pruned), "Deployment" in kinds(step.kept)) == ([NETWORK], pruned, True)
