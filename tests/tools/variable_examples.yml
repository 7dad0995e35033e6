---
# The examples in docs/variables.md, one line each. For a long one, write `see` and a link relative to docs/.
slipway_version: "1.34.3"
slipway_versions: {"1.33": "1.33.4"}
slipway_cluster: shop
slipway_node_name: w1.example.com
slipway_address: [192.0.2.0/24]
slipway_pool: gpu
slipway_zone: rack-1
slipway_labels: {team: ml}
slipway_taints: [{key: gpu, effect: NoSchedule}]
slipway_kubeconfig: ~/.kube/shop.conf
slipway_kubeconfig_context: admin@shop
slipway_api_endpoint: api.example.com:6443
slipway_pod_subnets: [10.244.0.0/16, "fd00:10:244::/56"]
slipway_service_subnets: [10.96.0.0/12, "fd00:10:96::/112"]
slipway_cni_manifests: [calico.yaml]
slipway_addons: [metrics-server.yaml]
slipway_corefile: "{{ lookup('file', 'Corefile') }}"
slipway_hardening: true
slipway_prune: [Namespace/ingress]
slipway_firewall_api_clients: [192.0.2.0/24]
slipway_firewall_node_port_clients: [198.51.100.7]

slipway_adopt_vars: group_vars/shop/adopted.yml
slipway_move_etcd: true
slipway_adopted: true
slipway_api_proxy: localhost:6443
slipway_api_port: 8443
slipway_host_defaults: {labels: {team: ml}}

slipway_kubeadm_config: [{kind: KubeletConfiguration, maxPods: 200}]
slipway_os_configs: [monitoring.yaml]
slipway_sysctls: {vm.max_map_count: 262144}
slipway_kernel_modules: [iscsi_tcp]
slipway_disruption_rules: [{path: /etc/modprobe.d, action: reboot}]
slipway_agent: true
slipway_ignore_preflight_errors: [NumCPU, Mem]

slipway_nodes: [w1, w2]
slipway_reason: New disks
slipway_rotate: [encryption_key]
slipway_confirm: shop
slipway_control_plane_only: true
slipway_break_lock: true
slipway_report_dir: reports

slipway_max_unavailable: {web: 25%, gpu: 1}
slipway_trial: true
slipway_trial_soak: 1800
slipway_plan_hash: [3f9c1b7a52d0e648]
slipway_before_node: leave-balancer.yml
slipway_after_node: join-balancer.yml
slipway_after_batch: smoke-test.yml
slipway_gates: see hooks.md#gates
slipway_gate_timeout: 3600
slipway_node_timeout: 600
slipway_reboot_timeout: 1800

slipway_drain_timeout: 1800
slipway_bypass_budgets: [sandbox]
slipway_evict_bare_pods: true
slipway_evict_emptydir_pods: [{namespace: shop, selector: app=cache}]
slipway_wait_for_jobs: [batch]
slipway_evict_unschedulable_pods: true
slipway_abandon_local_volumes: true

slipway_wave: 2
slipway_max_clusters: 5
slipway_wave_soak: 3600
slipway_after_wave: check-alerts.yml
slipway_failure_budget: 10%
slipway_maintenance_windows: see fleets.md#windows-and-pauses
slipway_planned: {shop: 3f9c1b7a52d0e648}
slipway_results: {job: upgrade, succeeded: false, clusters: {shop: {outcome: refused}}}

slipway_health_checks: see remediate.md#remediate
slipway_unhealthy_after: 600
slipway_max_unhealthy: 2
slipway_floor_of_one: true
slipway_repair_ladder: [evidence, restart, reboot, rejoin]
slipway_fence: fence-redfish.yml
slipway_host_is_off: see ../examples/fence-redfish.yml
slipway_repair_timeout: 900
slipway_repair_cooldown: 600
slipway_repair_limit: 5
slipway_repair_memory: 86400
slipway_max_repairs: 2
slipway_remediate_control_plane: true

slipway_machine_pools: see machine-pools.md
slipway_management_kubeconfig: management.conf
slipway_machine_templates: {workers: {"1.34.3": workers-1-34-3}}
slipway_autonode: see autonode.md

slipway_backup_dir: ~/backups
slipway_backup_host: store1
slipway_backup_passphrase: "{{ vault_passphrase }}"
slipway_backup_recipients: ["{{ lookup('file', 'backup.pub') }}"]
slipway_backup_identity: "{{ vault_age_key }}"
slipway_backup_keep: 14
slipway_backup: backups/shop.tar.gz

slipway_release_url: https://mirror.example.com/kubernetes
slipway_runtime_source: distribution
slipway_containerd_version: "1.7.24"
slipway_containerd_url: https://mirror.example.com/containerd
slipway_runc_version: "1.3.3"
slipway_runc_url: https://mirror.example.com/runc
slipway_cni_plugins_version: "1.8.0"
slipway_cni_plugins_url: https://mirror.example.com/cni-plugins
slipway_crictl_url: https://mirror.example.com/crictl
slipway_checksums: see bootstrap.md#binaries
slipway_registry_mirrors: {registry.k8s.io: ["https://mirror.example.com"]}

slipway_mirror_dir: mirror
slipway_mirror_from: "1.32.3"
slipway_mirror_arch: [amd64, arm64]
slipway_push: true
slipway_proxy: http://proxy.example.com:3128
slipway_no_proxy: [.example.com, 10.0.0.0/8]
slipway_ca_certificates: [corporate-root.pem]
slipway_registry_credentials: see closed-networks.md#proxies-cas-and-credentials
