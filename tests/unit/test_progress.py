from unittest import mock

from ansible.playbook.included_file import IncludedFile
from ansible_collections.slipway.kube.plugins.action.cluster_progress import ActionModule


def test_ansible_cannot_take_one_clusters_step_for_anothers():
    """It would run the steps that they share before the second cluster's own."""
    plan = {"work": {}, "steps": [{"runner": "cluster", "title": "Apply the pod network"}]}
    hostvars = {
        name: {"__observe_cluster": {"name": name}, "__decide_result": {"plan": plan, "idle": False}} for name in "ab"
    }
    clusters = ActionModule.act(None, {"coordinators": list(hostvars)}, {"hostvars": hostvars})["clusters"]
    task = mock.Mock()
    first, second = (IncludedFile("cluster.yml", {}, {"item": each["due"][0]}, task) for each in clusters.values())
    assert first != second
