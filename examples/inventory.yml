---
all:
  vars:
    ansible_user: admin  # Needs sudo.
    slipway_version: "1.33"  # In quotes. That minor's newest patch. To upgrade, change it.
    slipway_kubeconfig: ~/.kube/example.conf  # Optional: bootstrap writes it.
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
