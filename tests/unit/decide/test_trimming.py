from ansible_collections.slipway.kube.plugins.module_utils._kube.workloads.trimming import trim


def replica(name, app, cpu):
    container = {"name": name, "resources": {"requests": {"cpu": cpu}}}
    return {"metadata": {"name": name, "labels": {"app": app}}, "spec": {"containers": [container]}}


def test_replicas_share_only_what_is_equal():
    given = replica("a", "web", "1"), replica("b", "web", "1"), replica("c", "db", "1"), replica("d", "db", "2")
    pods = [trim("Pod", each, "here") for each in given]
    assert [pod["metadata"]["labels"]["app"] for pod in pods] == ["web", "web", "db", "db"]
    assert [pod["spec"]["containers"][0]["resources"]["requests"]["cpu"] for pod in pods] == ["1", "1", "1", "2"]
    assert pods[0]["metadata"]["labels"] is pods[1]["metadata"]["labels"]
    assert pods[0]["spec"]["containers"] is pods[2]["spec"]["containers"]
