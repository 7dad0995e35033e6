---
requires_ansible: ">=2.18.0"
plugin_routing:
  modules:
    control_plane_info:
      action_plugin: slipway.kube.on_host
    kubeadm:
      action_plugin: slipway.kube.on_host
    node_adoption:
      action_plugin: slipway.kube.node_packages
    node_repair:
      action_plugin: slipway.kube.on_host
    node_reset:
      action_plugin: slipway.kube.on_host
    etcd_snapshot:
      action_plugin: slipway.kube.on_host
    kubelet_state:
      action_plugin: slipway.kube.on_host
    node_settings:
      action_plugin: slipway.kube.on_host
