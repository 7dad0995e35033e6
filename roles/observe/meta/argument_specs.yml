---
# `make variables` writes this file from plugins/module_utils/_settings/variables.py.
argument_specs:
  main:
    short_description: Check the variables, observe every host, and sort the hosts into clusters
    description:
      - The first of a job's five roles. To run a job from your own playbook, import its playbook.
      - Every playbook reads all of these, and refuses any other variable that starts with C(slipway_).
      - An empty value means the default, but an empty extra variable means the inventory's value.
      - A number or a boolean may be given as text, and a list of one as that one item.
      - A variable C(NAME__SUFFIX), such as C(slipway_os_configs__gpu), is added to the list or map C(NAME).
      - So each group can give a part. They count in the order of their suffixes, and in a map the last
        wins.
    options:
      observe_job:
        description: The job that will follow. The playbooks set it.
        type: str
        required: true
        choices:
          - adopt
          - backup
          - bootstrap
          - configure
          - defragment
          - drain
          - patch
          - plan
          - reboot
          - remediate
          - remove_node
          - renew_certificates
          - replace
          - reset
          - restore
          - rollback
          - rotate
          - status
          - uncordon
          - upgrade
      slipway_version:
        description: Kubernetes, as C("1.34.3"), C("v1.34.3"), or C("1.34") for that minor's newest patch.
          Quote it.
        type: str
      slipway_versions:
        description: 'The patch to use for a minor, as in C({"1.33": "1.33.4"}). Otherwise the mirror
          names its newest.'
        type: dict
      slipway_cluster:
        description: The cluster that the host belongs to.
        type: str
        default: kubernetes
      slipway_node_name:
        description: The name of the host's Node. The default is its inventory name, in lower case.
        type: str
      slipway_address:
        description: The host's address in the cluster, or a range to pick it from. For dual stack, one
          of each family. The default is the address on the default route.
        type: list
        elements: str
      slipway_pool:
        description: Becomes the Node's label C(slipway.kube/pool).
        type: str
      slipway_zone:
        description: Becomes the Node's label C(topology.kubernetes.io/zone).
        type: str
      slipway_labels:
        description: Labels to keep on the host's Node. One that is dropped here is removed there.
        type: dict
      slipway_taints:
        description: Taints to keep there likewise, each with C(key), C(effect) and perhaps C(value).
        type: list
        elements: raw
      slipway_kubeconfig:
        description: A kubeconfig on the controller. C(bootstrap) writes the administrator's there if
          the file does not exist. Without it, credentials are read from a control-plane host and kept
          in memory.
        type: str
      slipway_kubeconfig_context:
        description: The context to use. The default is the one with the cluster's name. The current context
          serves only a cluster that shares the file with no other.
        type: str
      slipway_api_endpoint:
        description: Your load balancer for the API servers, as C(host) or C(host:port). It cannot change
          later. The default is HAProxy on every node's loopback.
        type: str
      slipway_pod_subnets:
        description: The pods' range. For dual stack, one of each family. It cannot change later.
        type: list
        elements: str
        default:
          - 10.244.0.0/16
      slipway_service_subnets:
        description: The Services' range, with the same families in the same order. It cannot change later.
        type: list
        elements: str
        default:
          - 10.96.0.0/12
      slipway_cni_manifests:
        description: Your pod network, as paths or inline objects. They are kept applied like C(slipway_addons).
          The default is built-in host routes, for nodes on one subnet.
        type: list
        elements: raw
      slipway_addons:
        description: Manifests, as paths or inline objects, that C(configure) applies, waits for, and
          prunes once they are dropped. Unset, it prunes nothing.
        type: list
        elements: raw
      slipway_corefile:
        description: The text of CoreDNS's Corefile. Once it is dropped, the earlier one is back.
        type: str
      slipway_hardening:
        description: Encrypt Secrets, keep an audit log, sign the kubelets' serving certificates, and
          follow the CIS Kubernetes Benchmark. It cannot be turned off again.
        type: bool
        default: false
      slipway_prune:
        description: Consent to prune a dropped Namespace, definition, volume or pod network, each as
          C(Kind/name) or C(Kind/namespace/name).
        type: list
        elements: str
      slipway_firewall_api_clients:
        description: Addresses and ranges to which firewalld or ufw opens the API, besides nodes and pods.
          The default is anyone, if the firewall was on when the node was built.
        type: list
        elements: str
      slipway_firewall_node_port_clients:
        description: Addresses and ranges to which firewalld or ufw opens the NodePorts, besides nodes
          and pods. For anyone, give C(0.0.0.0/0) and C(::/0).
        type: list
        elements: str
      slipway_adopt_vars:
        description: Where on the controller C(adopt) writes the variables that describe the cluster.
          The default is C(adopted-CLUSTER.yml), in the working folder.
        type: str
      slipway_move_etcd:
        description: Have C(adopt) move an adopted cluster's etcd from services on its hosts into static
          pods.
        type: bool
        default: false
      slipway_adopted:
        description: C(adopt) writes this. The cluster keeps its pod network, and gets none of our settings
          for kubeadm.
        type: bool
        default: false
      slipway_api_proxy:
        description: C(adopt) writes this. The place on each node's loopback where a proxy leads to the
          API servers.
        type: str
      slipway_api_port:
        description: C(adopt) writes this. The API servers' port.
        type: int
        default: 6443
      slipway_host_defaults:
        description: C(adopt) writes this. The host's C(node_name), C(address), C(pool), C(zone), C(labels)
          and C(taints), where the variables of those names do not say otherwise.
        type: dict
      slipway_kubeadm_config:
        description: Paths or inline documents, merged into the generated configuration of kubeadm (v1beta4),
          the kubelet and kube-proxy. C(extraArgs) merge by name.
        type: list
        elements: raw
      slipway_os_configs:
        description: Your OperatingSystemConfigs, and their Secrets, as paths or inline documents.
        type: list
        elements: raw
      slipway_sysctls:
        description: Kernel settings by name, applied at once and at each boot.
        type: dict
      slipway_kernel_modules:
        description: Kernel modules, loaded at once and at each boot.
        type: list
        elements: str
      slipway_disruption_rules:
        description: What a change needs, as rules with an C(action) and either a C(path) or a C(unit),
          inline or in files. The action is C(none), C(restart), C(drain) or C(reboot).
        type: list
        elements: raw
      slipway_agent:
        description: Run the node agent on a worker, so that it repairs its drift and can be configured
          without SSH.
        type: bool
        default: false
      slipway_ignore_preflight_errors:
        description: Checks to skip, ours and kubeadm's, by the name that their message gives in brackets.
        type: list
        elements: str
      slipway_nodes:
        description: The nodes that C(remove_node) or C(replace) gets rid of. Any other job is narrowed
          to them, as by C(--limit). Use their names in the inventory or in the cluster.
        type: list
        elements: str
      slipway_reason:
        description: Why C(drain) keeps the nodes out. C(status) shows it.
        type: str
      slipway_rotate:
        description: 'What C(rotate) replaces: any of C(encryption_key), C(service_account_key) and C(ca).'
        type: list
        elements: str
      slipway_confirm:
        description: The cluster's name, which C(reset), C(restore) and a late C(rollback) require.
        type: str
      slipway_control_plane_only:
        description: Leave the workers out of C(upgrade), C(rollback), C(configure) and C(patch).
        type: bool
        default: false
      slipway_break_lock:
        description: Take the cluster's lock from another run. Use it only when that run is dead.
        type: bool
        default: false
      slipway_report_dir:
        description: A folder on the controller, for each run's reports and a copy of C(remediate)'s evidence.
        type: str
      slipway_max_unavailable:
        description: How many workers of each pool are worked on at once. A count, a percentage, or a
          map by pool.
        type: raw
        default: 1
      slipway_trial:
        description: Have C(upgrade) stop once the control plane runs the next minor's binaries, while
          C(rollback) can undo it.
        type: bool
        default: false
      slipway_trial_soak:
        description: Seconds for which C(upgrade) watches a trial of each minor. It then commits the trial,
          or rolls it back.
        type: int
        default: 0
      slipway_plan_hash:
        description: The hash that C(plan) printed, or a fleet's hashes. C(upgrade) then refuses any other
          plan.
        type: list
        elements: str
      slipway_before_node:
        description: A task file to run for each node before its drain. It sees C(slipway_node).
        type: str
      slipway_after_node:
        description: A task file to run for each node once it is verified, before it is uncordoned.
        type: str
      slipway_after_batch:
        description: A task file to run on the controller after each batch. It sees C(slipway_batch).
        type: str
      slipway_gates:
        description: Conditions that must hold before a rollout and after each batch. Each has C(apiVersion),
          C(kind), C(name), perhaps C(namespace), and a JMESPath C(expression).
        type: list
        elements: raw
      slipway_gate_timeout:
        description: Seconds to wait for the gates.
        type: int
        default: 1800
      slipway_node_timeout:
        description: Seconds that a node, or a control-plane component, may take to become healthy.
        type: int
        default: 300
      slipway_reboot_timeout:
        description: Seconds that a node may take to be Ready after a reboot by C(configure) or C(patch).
        type: int
        default: 900
      slipway_drain_timeout:
        description: Seconds that a drain may take.
        type: int
        default: 600
      slipway_bypass_budgets:
        description: Delete the pods that a PodDisruptionBudget still holds when the time for a drain
          is up.
        type: raw
        default: false
      slipway_evict_bare_pods:
        description: Let a drain evict pods that no controller will bring back.
        type: raw
        default: false
      slipway_evict_emptydir_pods:
        description: Let a drain evict pods with C(emptyDir) volumes, whose data is lost.
        type: raw
        default: false
      slipway_wait_for_jobs:
        description: Let the pods of Jobs finish, within the time for a drain, in place of evicting them.
        type: raw
        default: false
      slipway_evict_unschedulable_pods:
        description: Let C(remove_node) and C(reset) evict pods that no other node has room for.
        type: bool
        default: false
      slipway_abandon_local_volumes:
        description: Let a node be erased or its machine deleted, though a bound PersistentVolume has
          its data there.
        type: bool
        default: false
      slipway_wave:
        description: The cluster's place in a fleet's rollout. Lower numbers go first.
        type: int
        default: 0
      slipway_max_clusters:
        description: How many clusters of a wave are rolled at once. Ansible's forks limit that too.
        type: int
      slipway_wave_soak:
        description: Seconds for which a cluster must stay healthy after its rollout, if a later wave
          follows.
        type: int
        default: 0
      slipway_after_wave:
        description: A task file to run on the controller for each cluster after that. It sees C(slipway_cluster).
        type: str
      slipway_failure_budget:
        description: How many clusters may have failed when another is to begin. A count, or a percentage.
        type: raw
        default: 0
      slipway_maintenance_windows:
        description: When a rollout may begin a batch. Each has a cron C(schedule), a C(duration) and
          a C(time_zone). The default is at any time.
        type: list
        elements: dict
      slipway_planned:
        description: Each cluster's plan hash, as C(plan) hands it to an AWX workflow's later jobs.
        type: dict
      slipway_results:
        description: What a job hands to an AWX workflow's later jobs. It is not read.
        type: dict
      slipway_health_checks:
        description: MachineHealthCheck or NodeHealthCheck documents, as paths or inline. They replace
          the default check.
        type: list
        elements: raw
      slipway_unhealthy_after:
        description: For the default health check, the seconds for which a node must not have been Ready.
        type: int
        default: 300
      slipway_max_unhealthy:
        description: For the default health check, the count or percentage of unhealthy nodes above which
          nothing is repaired. A percentage rounds down, but not below one.
        type: raw
        default: 40%
      slipway_floor_of_one:
        description: In your own health checks too, let a percentage that rounds to zero allow one repair.
        type: bool
        default: false
      slipway_repair_ladder:
        description: The steps of a repair, in order, from C(evidence), C(restart), C(reboot), C(fence),
          C(rejoin) and C(replace).
        type: list
        elements: str
        default:
          - evidence
          - restart
          - reboot
          - fence
          - replace
      slipway_fence:
        description: A task file that cuts or restores an unreachable host's power. It runs on the controller,
          and sees C(slipway_node) and C(slipway_power), which is C(off) or C(on).
        type: str
      slipway_host_is_off:
        description: Only for the tasks in C(slipway_fence), which set it to true once they have seen
          that the host is off.
        type: bool
        default: false
      slipway_repair_timeout:
        description: Seconds that a node may take to be healthy after a repair step. After C(restart),
          at most 120.
        type: int
        default: 600
      slipway_repair_cooldown:
        description: Seconds from a node's recovery until it may be repaired again.
        type: int
        default: 300
      slipway_repair_limit:
        description: How often a node is repaired before it is given up.
        type: int
        default: 3
      slipway_repair_memory:
        description: Seconds without a repair after which a node's history is forgotten.
        type: int
        default: 3600
      slipway_max_repairs:
        description: How many repairs may be in flight in a cluster.
        type: int
        default: 1
      slipway_remediate_control_plane:
        description: Let C(remediate) repair control-plane nodes too, while etcd keeps its quorum without
          them.
        type: bool
        default: false
      slipway_machine_pools:
        description: Nodes that a provider creates and deletes. Each pool has a C(name), a C(size) and
          a C(provider), and may have C(role), C(zones), C(options), C(vars), C(adopt), C(max_surge),
          C(max_unavailable), C(join_timeout) and C(user_data).
        type: list
        elements: dict
      slipway_management_kubeconfig:
        description: The kubeconfig of the cluster that has Cluster API's objects. The default is the
          cluster itself.
        type: str
      slipway_machine_templates:
        description: 'By MachineDeployment, the machine template for each version, as in C({workers: {"1.34.3":
          workers-34}}).'
        type: dict
      slipway_autonode:
        description: What the playbook C(autonode) sets up.
        type: dict
      slipway_backup_dir:
        description: The folder of the backups, on the controller or on C(slipway_backup_host).
        type: str
      slipway_backup_host:
        description: A host of the inventory that keeps the backups. Under AWX it is required.
        type: str
      slipway_backup_passphrase:
        description: Encrypts the backups, in the format of C(age). C(backup) refuses an empty one.
        type: str
      slipway_backup_recipients:
        description: Public keys of C(age) to encrypt the backups to, in place of a passphrase.
        type: list
        elements: str
      slipway_backup_identity:
        description: The secret key with which C(restore) opens those.
        type: str
      slipway_backup_keep:
        description: How many of a cluster's backups stay. The default is all.
        type: int
      slipway_backup:
        description: The archive for C(restore), as a path or a name in C(slipway_backup_dir). The default
          is the newest of the CA that the hosts trust.
        type: str
      slipway_release_url:
        description: Where kubeadm, the kubelet and kubectl come from.
        type: str
        default: https://dl.k8s.io/release
      slipway_runtime_source:
        description: Where containerd, runc and the CNI plugins come from. C(upstream) is their release
          archives, C(distribution) is apt or dnf, and C(existing) leaves the binaries as found. A node
          keeps the source that it was built with.
        type: str
        default: upstream
      slipway_containerd_version:
        description: The release of containerd, 1.7 or 2.x, for new nodes and for C(upgrade).
        type: str
        default: 2.3.6
      slipway_containerd_url:
        description: Where containerd's releases come from.
        type: str
        default: https://github.com/containerd/containerd/releases/download
      slipway_runc_version:
        description: The release of runc, for new nodes and for C(upgrade).
        type: str
        default: 1.4.3
      slipway_runc_url:
        description: Where runc's releases come from.
        type: str
        default: https://github.com/opencontainers/runc/releases/download
      slipway_cni_plugins_version:
        description: The release of the CNI plugins, for new nodes and for C(upgrade).
        type: str
        default: 1.9.0
      slipway_cni_plugins_url:
        description: Where the CNI plugins' releases come from.
        type: str
        default: https://github.com/containernetworking/plugins/releases/download
      slipway_crictl_url:
        description: Where crictl comes from. A node goes without it if it is not there, unless its kubeadm
          is 1.30 or older.
        type: str
        default: https://github.com/kubernetes-sigs/cri-tools/releases/download
      slipway_checksums:
        description: The SHA-256 checksums that downloads must have, by names such as C(kubelet-1.34.3-amd64).
        type: dict
      slipway_registry_mirrors:
        description: For each registry, such as C(registry.k8s.io), the URLs to try first.
        type: dict
      slipway_mirror_dir:
        description: The folder on the controller that C(mirror) fills, and C(slipway_push) sends from.
        type: str
      slipway_mirror_from:
        description: For C(mirror), the version that an upgrade will start from.
        type: str
      slipway_mirror_arch:
        description: For C(mirror), the hosts' architectures.
        type: list
        elements: str
        default:
          - amd64
      slipway_push:
        description: Send the host its binaries and images from C(slipway_mirror_dir), over SSH.
        type: bool
        default: false
      slipway_proxy:
        description: The HTTP proxy for downloads, packages and containerd.
        type: str
      slipway_no_proxy:
        description: The hosts, domains and ranges to reach without it.
        type: list
        elements: str
      slipway_ca_certificates:
        description: More CAs to trust for downloads and images, as paths or PEM text.
        type: list
        elements: str
      slipway_registry_credentials:
        description: For each registry or mirror, as C(host) or C(host:port), a C(username) and a C(password).
        type: dict
