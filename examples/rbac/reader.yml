---
# For status, plan and remediate --check. It can change nothing, and read no Secret.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: slipway-reader, namespace: kube-system}

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: slipway-reader}
    rules:
      - {apiGroups: [""], resources: [nodes, pods], verbs: [list]}
      - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
      # Only with slipway_hardening.
      - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests], verbs: [list]}
      # The rest only gives warnings: of a pause, and of a Job, a volume's pod or a webhook that a drain would stop.
      - {apiGroups: [batch], resources: [jobs], verbs: [list]}
      - {apiGroups: [""], resources: [persistentvolumes], verbs: [list]}
      - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
      - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
      - apiGroups: [admissionregistration.k8s.io]
        resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
        verbs: [list]

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: slipway-reader, namespace: kube-system}
    rules:
      - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [slipway-lock], verbs: [get]}
      - {apiGroups: [apps], resources: [deployments], resourceNames: [coredns], verbs: [get]}
      - {apiGroups: [apps], resources: [daemonsets], resourceNames: [kube-proxy], verbs: [get]}
      - {apiGroups: [""], resources: [services], resourceNames: [kube-dns], verbs: [get]}
      - apiGroups: [""]
        resources: [configmaps]
        resourceNames:
          - coredns
          - kube-proxy
          - kube-root-ca.crt
          - kubeadm-config
          - kubelet-config
          - slipway-coredns
          - slipway-history
          - slipway-kube-proxy
          - slipway-last-upgrade
          - slipway-network
          - slipway-repairs
          - slipway-settings
          - slipway-upgrade
        verbs: [get]

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: slipway-reader}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: slipway-reader}
    subjects:
      - {kind: ServiceAccount, name: slipway-reader, namespace: kube-system}
      - {kind: ServiceAccount, name: slipway-repairer, namespace: kube-system}

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: slipway-reader, namespace: kube-system}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: slipway-reader}
    subjects:
      - {kind: ServiceAccount, name: slipway-reader, namespace: kube-system}
      - {kind: ServiceAccount, name: slipway-repairer, namespace: kube-system}
