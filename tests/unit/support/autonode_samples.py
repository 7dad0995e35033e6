"""Manifests for AutoNode's unit and integration tests."""

SPOT = {"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["spot"]}


def node_class(name="large", **spec):
    return {
        "apiVersion": "karpenter.hypershift.openshift.io/v1",
        "kind": "OpenshiftEC2NodeClass",
        "metadata": {"name": name},
        "spec": {"monitoring": "Basic", **spec},
    }


def node_pool(name="spot", uses="large", requirement=None, **spec):
    reference = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": uses}
    return {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": name},
        "spec": {
            "template": {
                "spec": {"nodeClassRef": reference, "requirements": [SPOT if requirement is None else requirement]}
            },
            **spec,
        },
    }


# Karpenter's own definition refuses each, for one reason.
BROKEN_POOLS = [
    node_pool(wieght=1),
    node_pool(weight=0),
    node_pool(limits={"memory": "100GB"}),
    node_pool("Spot"),
    node_pool(requirement={**SPOT, "key": "karpenter.sh/instance-family"}),
    node_pool(requirement={**SPOT, "key": "kubernetes.io/hostname"}),
    node_pool(requirement={**SPOT, "values": []}),
    node_pool(requirement={**SPOT, "values": [4]}),
    node_pool(requirement={**SPOT, "minValues": 2}),
    node_pool(requirement={**SPOT, "operator": "Gt"}),
    node_pool(disruption={"consolidateAfter": "1d"}),
    node_pool(disruption={"consolidateAfter": "0s", "budgets": [{"nodes": 2}]}),
    node_pool(disruption={"consolidateAfter": "0s", "budgets": [{"nodes": "2", "schedule": "@daily"}]}),
]
