---
all:
  vars:
    ansible_user: admin  # Needs sudo. If that asks for a password, run with -K.
    slipway_version: "1.33"  # In quotes. That minor's newest patch. To upgrade, change it.
    slipway_kubeconfig: ~/.kube/example.conf  # Optional: bootstrap writes it.
    # The built-in pod network needs hosts on one subnet that passes pod addresses. In a cloud, bring your own:
    # slipway_cni_manifests: [calico.yml]
  children:
    kube_control_plane:
      hosts:
        cp1: {ansible_host: 192.0.2.11}
        cp2: {ansible_host: 192.0.2.12}
        cp3: {ansible_host: 192.0.2.13}
    kube_node:
      hosts:
        w1: {ansible_host: 192.0.2.21, slipway_zone: rack-a}
        w2: {ansible_host: 192.0.2.22, slipway_zone: rack-b}
        w3: {ansible_host: 192.0.2.23, slipway_zone: rack-b, slipway_pool: gpu}
