#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rosa_autonode
short_description: Enable AutoNode on a ROSA cluster with a hosted control plane, or replace its role
description:
  - AutoNode is the Karpenter that Red Hat runs for such a cluster. Once enabled, it cannot be disabled.
  - Compares O(mode) and O(role_arn) with the cluster in OpenShift Cluster Manager (OCM), and sends what differs once
    the cluster is ready. With neither option it only reads, which gives RV(trust_policy).
  - Where Cluster API manages the cluster, its controller would undo a change in OCM. With O(control_plane) or
    O(kubeconfig), the module sets the ROSAControlPlane's C(spec.autoNode) instead, and needs no OCM credentials.
  - Before any write, it refuses V(enabled) without a role, a malformed ARN, a name that several clusters have, enabling
    a cluster that is not hosted or is older than OpenShift 4.22, and V(disabled) where AutoNode is enabled.
author: The slipway.kube authors (!UNKNOWN)
options:
  cluster:
    description: The cluster's name, id or external id in OCM. Give either this or O(control_plane).
    type: str
  mode:
    description:
      - V(enabled) or V(disabled), in either letter case. V(disabled) only checks that AutoNode is off.
      - Without it, the mode stays, and O(role_arn) replaces the role of a cluster where AutoNode is enabled.
    type: str
  role_arn:
    description: The IAM role that Karpenter assumes. It must exist, with RV(trust_policy).
    type: str
  url:
    description: OCM's API. The default is E(OCM_URL), or else U(https://api.openshift.com).
    type: str
  token_url:
    description:
      - Where access tokens come from. The default is E(OCM_TOKEN_URL), or else
        U(https://sso.redhat.com/auth/realms/redhat-external/protocol/openid-connect/token).
    type: str
  client_id:
    description:
      - A service account's id. The default is E(OCM_CLIENT_ID).
      - Without O(client_secret), the client that O(token) was issued to, if that is not C(cloud-services).
    type: str
  client_secret:
    description: The service account's secret. The default is E(OCM_CLIENT_SECRET). It wins over a token.
    type: str
  token:
    description:
      - An offline token, which is exchanged, or an access token, which is used as it is. The default is E(OCM_TOKEN).
      - With this option, no credentials are taken from the environment.
    type: str
  control_plane:
    description: The ROSAControlPlane, as C(NAMESPACE/NAME), or as C(NAME) in the namespace C(default).
    type: str
  kubeconfig:
    description:
      - Cluster API's management cluster, as the path of a kubeconfig file or as its content in a dictionary.
      - With O(cluster), the ROSAControlPlane that has this name or id in OCM is used. If there is none, OCM is.
      - With O(control_plane), the default is the file that E(KUBECONFIG) names, or else C(~/.kube/config).
    type: raw
  context:
    description: The kubeconfig's context to use, instead of its current one.
    type: str
  workload_kubeconfig:
    description:
      - The ROSA cluster itself, as the path of a kubeconfig file or as its content in a dictionary.
      - Where OCM omits the mode, Karpenter's API there tells whether AutoNode is enabled.
    type: raw
  timeout:
    description: Seconds to wait for the cluster to be ready. Nothing is waited for unless something has to change.
    type: int
    default: 1800
  settle:
    description: Seconds for which C(ROSAControlPlaneValid) must stay true after a change through Cluster API.
    type: int
    default: 30
attributes:
  check_mode:
    description: Reads and refuses as a real run does, and neither writes nor waits.
    support: full
  diff_mode:
    description: Shows the mode and the role, before and after.
    support: full
  idempotent:
    description: A second run writes nothing, unless nothing shows that the first has enabled AutoNode.
    support: full
requirements:
  - urllib3, only for Cluster API
notes:
  - It has been tested against a stand-in for OCM and for Cluster API's controller, never against the live service.
"""

EXAMPLES = r"""
- name: Get the trust policy for the role
  slipway.kube.rosa_autonode:
    cluster: shop
    client_id: "{{ ocm_client_id }}"
    client_secret: "{{ ocm_client_secret }}"
  register: shop

- name: Enable AutoNode
  slipway.kube.rosa_autonode:
    cluster: shop
    mode: enabled
    role_arn: arn:aws:iam::123456789012:role/shop-karpenter
    client_id: "{{ ocm_client_id }}"
    client_secret: "{{ ocm_client_secret }}"

- name: Enable it where Cluster API manages the cluster
  slipway.kube.rosa_autonode:
    control_plane: clusters/shop-control-plane
    kubeconfig: ~/.kube/management
    mode: enabled
    role_arn: arn:aws:iam::123456789012:role/shop-karpenter
"""

RETURN = r"""
mode:
  description:
    - V(enabled) or V(disabled), after the run. In check mode, what it would be.
    - V(unknown) if OCM shows only a role, and neither O(mode) nor O(workload_kubeconfig) is given.
  returned: once the cluster is found
  type: str
role_arn:
  description: The role after the run, or empty. In check mode, what it would be.
  returned: once the cluster is found
  type: str
cluster:
  description: The cluster's C(id), C(name), C(state) and C(version).
  returned: once the cluster is found
  type: dict
via:
  description: V(ocm) or V(cluster_api).
  returned: once the cluster is found
  type: str
trust_policy:
  description:
    - The IAM trust policy that the role needs.
    - Null while the cluster has no OIDC issuer, or if neither it nor O(role_arn) tells the AWS account.
  returned: once the cluster is found
  type: dict
status:
  description: What OCM says about AutoNode, such as C(message) and C(node_count). It may be empty.
  returned: through OCM
  type: dict
condition:
  description:
    - The condition C(ROSAControlPlaneValid), with its C(status), C(reason) and C(message). Empty if there is none yet.
    - While it is false, asking for a role fails, also if the object already has that role.
  returned: through Cluster API
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._api.client.connection import CONNECTION_OPTIONS
from ..module_utils._base.errors import SlipwayError
from ..module_utils._rosa.reconcile import OPTIONS, reconcile


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **CONNECTION_OPTIONS,
            **OPTIONS,
            "mode": {"type": "str"},
            "workload_kubeconfig": {"type": "raw"},
        },
        required_one_of=[("cluster", "control_plane")],
        supports_check_mode=True,
    )
    result: dict[str, Any] = {}
    try:
        reconcile(module.params, module.check_mode, result, module.warn)
    except SlipwayError as error:
        module.fail_json(msg=str(error), **result)
    module.exit_json(**result)


if __name__ == "__main__":
    main()
