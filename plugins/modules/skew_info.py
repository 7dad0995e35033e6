#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: skew_info
short_description: Judge a cluster's version skew, now and after its next upgrade
description:
  - Says whether every component is within the version skew policy, and whether the API servers can go up one minor.
  - Reads the live cluster, asking each API server at its own address. Given O(apiservers), it needs no cluster.
  - Only minor versions count. EKS, GKE, k3s, RKE2 and OpenShift spellings are understood.
  - A violation does not fail the task. Test RV(supported) or RV(upgradeable).
author: The slipway.kube authors (!UNKNOWN)
extends_documentation_fragment:
  - slipway.kube._connection
  - slipway.kube._read_only
options:
  apiservers:
    description:
      - Each API server's name and version.
      - With this, no cluster is read, and components that are not given are not judged.
    type: dict
  kubelets:
    description: Each node's name and its kubelet's version. Goes together with O(apiservers).
    type: dict
  kube_proxies:
    description: Each node's name and its kube-proxy's version. Needs O(apiservers).
    type: dict
  controller_managers:
    description: Each controller manager's name and version. Needs O(apiservers).
    type: dict
  schedulers:
    description: Each scheduler's name and version. Needs O(apiservers).
    type: dict
  policy:
    description: Whose rules to apply to kubelets. Other components always follow upstream's.
    type: str
    choices:
      kubernetes: Upstream's policy. A kubelet may be three minors behind, or two if it is older than 1.25.
      openshift: The rules of OpenShift's kube-apiserver operator, which depend on O(openshift_version).
    default: kubernetes
  openshift_version:
    description:
      - The OpenShift release, in quotes, such as V("4.19") or V("4.19.3").
      - With O(policy=openshift), it is required for versions given as data, and otherwise read from the cluster.
    type: raw
seealso:
  - name: Version Skew Policy
    description: Upstream's rules.
    link: https://kubernetes.io/releases/version-skew-policy/
"""

EXAMPLES = r"""
- name: Read the cluster's skew
  slipway.kube.skew_info:
    kubeconfig: ~/.kube/production
  register: skew

- name: Stop unless the control plane can go up a minor
  ansible.builtin.assert:
    that: skew.upgradeable
    fail_msg: "{{ skew.violations | map(attribute='message') }}"

- name: Ask what OpenShift would say, without a cluster
  slipway.kube.skew_info:
    policy: openshift
    openshift_version: "4.19"
    apiservers: {cp1: v1.32.3}
    kubelets: {cp1: v1.32.3, w1: v1.30.11}
"""

RETURN = r"""
supported:
  description: Whether every component is known to be within the policy now.
  returned: success
  type: bool
upgradeable:
  description: Whether the cluster is supported, and stays so once its oldest API server has gone up one minor.
  returned: success
  type: bool
violations:
  description:
    - One entry for each component that stands in the way of RV(supported) or RV(upgradeable).
    - Unlike RV(condition), it hides none.
  returned: success
  type: list
  elements: dict
  contains:
    component:
      description: V(kube-apiserver), V(kube-controller-manager), V(kube-scheduler), V(kubelet) or V(kube-proxy).
      type: str
    name:
      description: The node's name, or the name under which the version was given.
      type: str
    version:
      description: The version as it was reported.
      type: str
    reason:
      description:
        - V(APIServer), V(ControllerManager), V(Scheduler), V(Kubelet) or V(KubeProxy), followed by
          V(MinorVersionUnsupported), V(MinorVersionAhead), V(VersionUnknown) or V(MinorVersionUnsupportedNextUpgrade).
      type: str
      sample: KubeletMinorVersionUnsupported
    when:
      description: V(now), or V(next_upgrade) if the component is supported until then.
      type: str
    message:
      description: The component, the rule and the way out. The wording may change.
      type: str
condition:
  description:
    - The kubelets' skew, as OpenShift's kube-apiserver operator reports it, under either policy.
    - Other components play no part in it.
  returned: success
  type: dict
  contains:
    type:
      description: Always V(KubeletMinorVersionUpgradeable).
      type: str
    status:
      description: The text V(True), V(False) or V(Unknown).
      type: str
    reason:
      description:
        - The first that any node earns of V(KubeletMinorVersionUnsupported), V(KubeletMinorVersionAhead),
          V(KubeletVersionUnknown), V(KubeletMinorVersionUnsupportedNextUpgrade),
          V(KubeletMinorVersionSupportedNextUpgrade) and V(KubeletMinorVersionsSynced).
      type: str
    message:
      description: Names up to three nodes that earned the reason, or counts them. The wording may change.
      type: str
cluster_operator_reason:
  description: The reason of RV(cluster_operator_condition). V(AsExpected) when its status is V(True).
  returned: success
  type: str
  sample: KubeletMinorVersion_KubeletMinorVersionUnsupported
cluster_operator_condition:
  description:
    - RV(condition) rolled up into the ClusterOperator's C(Upgradeable) condition, as if nothing else added to that.
    - It has the same four keys.
  returned: success
  type: dict
versions:
  description: What was judged, under the names of the five options that take versions.
  returned: success
  type: dict
  sample: {apiservers: {cp1: v1.34.3}, kubelets: {cp1: v1.34.3, w1: v1.33.4}}
silent:
  description:
    - The API servers that did not answer at their own address, and why. They are not judged.
    - If none answered, the kubeconfig's server stands for them all.
  returned: success
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._api.client.connection import CONNECTION_OPTIONS, Connection
from ..module_utils._api.components import read_openshift_version, read_versions
from ..module_utils._base.errors import SlipwayError
from ..module_utils._kube.skew import POLICIES, judge_skew

COMPONENTS = ("apiservers", "kubelets", "kube_proxies", "controller_managers", "schedulers")


def run(module: AnsibleModule) -> dict[str, Any]:
    params = module.params
    policy, openshift_version = params["policy"], params["openshift_version"]
    if openshift_version is not None and policy != "openshift":
        module.warn("openshift_version has no effect unless policy is openshift.")

    versions = {name: params[name] or {} for name in COMPONENTS}
    silent: dict[str, str] = {}
    if params["apiservers"] is None:
        api = Connection.from_params(params)
        versions = read_versions(api)
        silent = versions.pop("silent")
        if policy == "openshift" and openshift_version is None:
            openshift_version = read_openshift_version(api)
        if api.servers[0] in versions["apiservers"]:
            module.warn(
                f"No API server could be asked directly, so the version is that of {api.servers[0]}. "
                "If that is a load balancer, others behind it may differ."
            )
        else:
            for name, why in silent.items():
                module.warn(f"The API server on {name} is not judged: {why}")
    result = judge_skew(**versions, policy=policy, openshift_version=openshift_version)
    return {**result, "versions": versions, "silent": silent}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **CONNECTION_OPTIONS,
            **{name: {"type": "dict"} for name in COMPONENTS},
            "policy": {"type": "str", "choices": list(POLICIES), "default": "kubernetes"},
            # Raw, because a str option would turn an unquoted 4.20 into "4.2".
            "openshift_version": {"type": "raw"},
        },
        required_by={"apiservers": "kubelets", **dict.fromkeys(COMPONENTS[1:], "apiservers")},
        supports_check_mode=True,
    )
    try:
        module.exit_json(changed=False, **run(module))
    except SlipwayError as error:
        module.fail_json(msg=str(error))


if __name__ == "__main__":
    main()
