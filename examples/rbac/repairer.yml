---
# With reader.yml, for remediate's steps evidence, restart, reboot and fence. It can read no Secret.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: slipway-repairer, namespace: kube-system}

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: slipway-repairer}
    rules:
      - {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
      - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
      - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [list]}
      # Only with slipway_hardening.
      - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests/approval], verbs: [update]}
      - apiGroups: [certificates.k8s.io]
        resources: [signers]
        resourceNames: [kubernetes.io/kubelet-serving]
        verbs: [approve]

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: slipway-repairer, namespace: kube-system}
    rules:
      # RBAC cannot limit a POST to one name.
      - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
      - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [slipway-lock], verbs: [update, delete]}
      - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [kube-controller-manager], verbs: [get]}
      - {apiGroups: [""], resources: [configmaps], resourceNames: [slipway-repairs], verbs: [create, patch, delete]}
      - {apiGroups: [""], resources: [configmaps], resourceNames: [slipway-history], verbs: [create, patch]}

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: slipway-repairer, namespace: default}
    rules:
      - {apiGroups: [""], resources: [events], verbs: [get, create, patch]}

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: slipway-repairer}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: slipway-repairer}
    subjects:
      - {kind: ServiceAccount, name: slipway-repairer, namespace: kube-system}

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: slipway-repairer, namespace: kube-system}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: slipway-repairer}
    subjects:
      - {kind: ServiceAccount, name: slipway-repairer, namespace: kube-system}

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: slipway-repairer, namespace: default}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: slipway-repairer}
    subjects:
      - {kind: ServiceAccount, name: slipway-repairer, namespace: kube-system}
