---
# `make variables` writes this file from plugins/module_utils/_settings/variables.py.
argument_specs:
  main:
    short_description: Check the variables, observe every host, and sort the hosts into clusters
    description:
      - The first of a job's five roles. To run a job from your own playbook, import its playbook.
      - Every playbook reads all of these, and refuses any other variable that starts with C(slipway_).
      - An empty value means the default, but an empty extra variable means the inventory's value. A few
        may not be empty (see C(docs/safety.md)).
      - You may give a number or a boolean as text, and a single item in place of a list.
      - A variable C(NAME__SUFFIX), such as C(slipway_os_configs__gpu), is added to the list or map C(NAME),
        so each group can add its own part. Parts are added in the order of their suffixes, and in a map
        the last wins.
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
        description: The Kubernetes version to install or upgrade to, such as C(1.34.3) or C(v1.34.3).
          A minor alone, such as C(1.34), means its newest patch. Quotes are optional, even for C(1.30).
        type: str
      slipway_versions:
        description: The patch release to use for each minor. A minor that is not listed gets the newest
          patch at C(slipway_release_url).
        type: dict
      slipway_cluster:
        description: The name of the cluster that the host belongs to.
        type: str
        default: kubernetes
      slipway_node_name:
        description: The name of the host's Node. The default is its inventory name, in lower case.
        type: str
      slipway_address:
        description: The host's IP address in the cluster, or a range to pick it from. For dual stack,
          give one of each family. The default is the address on the default route.
        type: list
        elements: str
      slipway_pool:
        description: The host's pool, which becomes the Node's label C(slipway.kube/pool). C(slipway_max_unavailable)
          applies to each pool.
        type: str
      slipway_zone:
        description: The host's zone, which becomes the Node's label C(topology.kubernetes.io/zone). A
          batch of workers stays within one zone.
        type: str
      slipway_labels:
        description: Labels to keep on the host's Node. A label that you drop from this map is removed
          from the Node.
        type: dict
      slipway_taints:
        description: Taints to keep on the host's Node, each with a C(key), an C(effect) and an optional
          C(value). A taint that you drop from this list is removed from the Node.
        type: list
        elements: raw
      slipway_kubeconfig:
        description: The path of a kubeconfig on the controller. If the file does not exist, C(bootstrap)
          writes the administrator's kubeconfig there. Without this variable, credentials are read from
          a control-plane host and kept in memory.
        type: str
      slipway_kubeconfig_context:
        description: The kubeconfig's context to use. The default is the context with the cluster's name,
          or else the current context if no other cluster shares the file.
        type: str
      slipway_api_endpoint:
        description: Your load balancer for the API servers, as C(host) or C(host:port). It cannot change
          later. The default is an HAProxy on every node's loopback.
        type: str
      slipway_pod_subnets:
        description: The address range for pods. For dual stack, give one of each family. It cannot change
          later.
        type: list
        elements: str
        default:
          - 10.244.0.0/16
      slipway_service_subnets:
        description: The address range for Services, with the same families in the same order as C(slipway_pod_subnets).
          It cannot change later.
        type: list
        elements: str
        default:
          - 10.96.0.0/12
      slipway_cni_manifests:
        description: The manifests of your pod network, as paths or inline objects. They are kept applied
          like C(slipway_addons). The default is a built-in network of host routes, which needs all nodes
          on one subnet.
        type: list
        elements: raw
      slipway_addons:
        description: Manifests to keep applied, as paths or inline objects. C(configure) applies them,
          waits for their workloads, and prunes the objects that you drop from the list. If the variable
          is unset, no add-on is pruned.
        type: list
        elements: raw
      slipway_corefile:
        description: The text of CoreDNS's Corefile. If you unset the variable, the earlier Corefile is
          restored.
        type: str
      slipway_hardening:
        description: Encrypt Secrets, keep an audit log, sign the kubelets' serving certificates, and
          follow the CIS Kubernetes Benchmark. It cannot be turned off again.
        type: bool
        default: false
      slipway_prune:
        description: Dropped add-on objects that may be deleted even though they hold data or belong to
          the pod network, such as a Namespace, CRD or volume. Name each as C(Kind/name) or C(Kind/namespace/name).
        type: list
        elements: str
      slipway_firewall_api_clients:
        description: The addresses and ranges, besides nodes and pods, that firewalld or ufw lets reach
          the API. The default is anyone, if the firewall was on when the node was built.
        type: list
        elements: str
      slipway_firewall_node_port_clients:
        description: The addresses and ranges, besides nodes and pods, that may reach the NodePorts of
          a host with firewalld or ufw. To allow anyone, give C(0.0.0.0/0) and C(::/0).
        type: list
        elements: str
      slipway_adopt_vars:
        description: The file on the controller to which C(adopt) writes the variables that describe the
          cluster. The default is C(adopted-CLUSTER.yml) in the working directory.
        type: str
      slipway_move_etcd:
        description: Have C(adopt) move an adopted cluster's etcd from systemd services into static pods.
        type: bool
        default: false
      slipway_adopted:
        description: Written by C(adopt), to mark the cluster as adopted. The cluster keeps its own pod
          network, and does not get the collection's default kubeadm settings.
        type: bool
        default: false
      slipway_api_proxy:
        description: Written by C(adopt). The loopback address and port of the proxy through which each
          node reaches the API servers.
        type: str
      slipway_api_port:
        description: Written by C(adopt). The port on which the API servers listen.
        type: int
        default: 6443
      slipway_host_defaults:
        description: Written by C(adopt). The host's C(node_name), C(address), C(pool), C(zone), C(labels)
          and C(taints), as it found them. The variables of those names override these values, except
          that labels and taints add up.
        type: dict
      slipway_kubeadm_config:
        description: Your settings for kubeadm (v1beta4), the kubelet and kube-proxy, as paths or inline
          documents. They are merged into the generated configuration, and C(extraArgs) merge by name.
        type: list
        elements: raw
      slipway_os_configs:
        description: OperatingSystemConfigs, which describe your own files and systemd units on the host,
          and the Secrets that they refer to. Give paths or inline documents.
        type: list
        elements: raw
      slipway_sysctls:
        description: Sysctls and their values, applied at once and at each boot.
        type: dict
      slipway_kernel_modules:
        description: Kernel modules, loaded at once and at each boot.
        type: list
        elements: str
      slipway_disruption_rules:
        description: 'Rules for how much disruption a change to a file or unit needs, inline or in files.
          Each has a C(path) or a C(unit), and an C(action): C(none), C(restart), C(drain) or C(reboot).'
        type: list
        elements: raw
      slipway_agent:
        description: Run the node agent on a worker. The agent corrects the node's drift, and lets C(configure)
          change the node without SSH.
        type: bool
        default: false
      slipway_ignore_preflight_errors:
        description: The checks to skip, both the collection's and kubeadm's. Use the name that a check's
          message shows in brackets.
        type: list
        elements: str
      slipway_nodes:
        description: The nodes that C(remove_node) removes or C(replace) replaces, by their names in the
          inventory or in the cluster. Any other job works only on these hosts, as with C(--limit).
        type: list
        elements: str
      slipway_reason:
        description: Your reason for taking nodes out of service with C(drain). C(status) shows it.
        type: str
      slipway_rotate:
        description: 'What C(rotate) replaces: any of C(encryption_key), C(service_account_key) and C(ca).'
        type: list
        elements: str
      slipway_confirm:
        description: The cluster's name, to confirm a C(reset) or a C(restore). The C(rollback) of a finished
          patch upgrade needs it too, if that began over 24 hours ago or C(slipway_version) names a later
          version.
        type: str
      slipway_control_plane_only:
        description: Leave the workers out of C(upgrade), C(plan), C(rollback), C(configure), C(patch)
          and C(reboot). C(reset), C(replace), C(adopt) and C(rotate) refuse it.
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
        description: How many workers of each pool a rollout may take out of service at once. A map sets
          it for each pool by name.
        type: raw
        default: 1
      slipway_trial:
        description: Have C(upgrade) stop at a trial, in which the control plane runs the next minor's
          binaries but emulates the current minor. C(rollback) can undo a trial.
        type: bool
        default: false
      slipway_trial_soak:
        description: Have C(upgrade) try each minor first, and watch the trial for this many seconds.
          It then commits the trial, or rolls it back if it saw a fault. With 0, there is no such watch.
        type: int
        default: 0
      slipway_plan_hash:
        description: The hash that C(plan) printed, or one for each cluster of a fleet. C(upgrade) then
          refuses any other plan.
        type: list
        elements: str
      slipway_before_node:
        description: A task file to run for each node before its drain. C(slipway_node) holds the node's
          inventory name.
        type: str
      slipway_after_node:
        description: A task file to run for each node once it is verified, before it is uncordoned.
        type: str
      slipway_after_batch:
        description: A task file to run on the controller after each batch. C(slipway_batch) lists the
          batch's nodes.
        type: str
      slipway_gates:
        description: Conditions on Kubernetes objects that must hold before a rollout and after each batch.
          Each has an C(apiVersion), a C(kind), a C(name), an optional C(namespace), and a JMESPath C(expression).
        type: list
        elements: raw
      slipway_gate_timeout:
        description: Seconds that a rollout waits for C(slipway_gates) to hold.
        type: int
        default: 1800
      slipway_node_timeout:
        description: Seconds that a node, or a control-plane component, may take to become healthy.
        type: int
        default: 300
      slipway_reboot_timeout:
        description: Seconds that a node may take to be Ready after a reboot by C(configure), C(patch)
          or C(reboot). It also extends the wait for a node that Karpenter or Cluster API replaces.
        type: int
        default: 900
      slipway_drain_timeout:
        description: Seconds that a drain may take.
        type: int
        default: 600
      slipway_bypass_budgets:
        description: When a drain times out, delete the pods that a PodDisruptionBudget or a missing controller
          manager holds.
        type: raw
        default: false
      slipway_evict_bare_pods:
        description: Let a drain evict pods that no controller will recreate.
        type: raw
        default: false
      slipway_evict_emptydir_pods:
        description: Let a drain evict pods with an C(emptyDir) on disk, whose data is then lost.
        type: raw
        default: false
      slipway_wait_for_jobs:
        description: Let the pods of Jobs finish instead of evicting them, for up to C(slipway_drain_timeout).
        type: raw
        default: false
      slipway_evict_unschedulable_pods:
        description: Let C(remove_node) and C(reset) evict pods that no other node has room for.
        type: bool
        default: false
      slipway_abandon_local_volumes:
        description: Let a job erase a node or delete its machine even though a bound local PersistentVolume
          has its data there.
        type: bool
        default: false
      slipway_wave:
        description: The cluster's wave in a fleet's rollout. Clusters of one wave run in parallel, and
          lower numbers go first.
        type: int
        default: 0
      slipway_max_clusters:
        description: How many clusters of a wave a rollout works on at once. The default is all, as far
          as Ansible's forks allow.
        type: int
      slipway_wave_soak:
        description: Seconds for which a cluster must stay healthy after its rollout, if a later wave
          follows.
        type: int
        default: 0
      slipway_after_wave:
        description: A task file to run on the controller for each cluster after its soak, if a later
          wave follows. C(slipway_cluster) holds the cluster's name.
        type: str
      slipway_failure_budget:
        description: How many clusters may fail. Once more have failed, no further cluster is started.
        type: raw
        default: 0
      slipway_maintenance_windows:
        description: The times at which a rollout may begin a batch. Each window has a cron C(schedule),
          a C(duration) and a C(time_zone). The default is any time.
        type: list
        elements: dict
      slipway_planned:
        description: Set by C(plan) for the later jobs of an AWX workflow. It holds each cluster's plan
          hash, and C(upgrade) refuses any other plan unless C(slipway_plan_hash) names it.
        type: dict
      slipway_results:
        description: Set by a job for the later jobs of an AWX workflow. It holds each cluster's C(outcome),
          C(next) and C(summary). The collection does not read it.
        type: dict
      slipway_health_checks:
        description: The MachineHealthChecks or NodeHealthChecks by which C(remediate) finds unhealthy
          nodes, as paths or inline documents. They replace the default check.
        type: list
        elements: raw
      slipway_unhealthy_after:
        description: The default health check calls a node unhealthy once it has not been Ready for this
          many seconds.
        type: int
        default: 300
      slipway_max_unhealthy:
        description: The default health check allows no repair while more nodes than this are unhealthy.
          A percentage rounds down, but not below one.
        type: raw
        default: 40%
      slipway_floor_of_one:
        description: In your own health checks, allow one repair even if a percentage limit rounds down
          to zero. The default check always does.
        type: bool
        default: false
      slipway_repair_ladder:
        description: The repair steps that C(remediate) tries, in order. Choose from C(evidence), C(restart),
          C(reboot), C(fence), C(rejoin) and C(replace).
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
          with the host's name in C(slipway_node), and C(off) or C(on) in C(slipway_power).
        type: str
      slipway_host_is_off:
        description: A fact that the tasks in C(slipway_fence) set to true once they have seen that the
          host is off. True is refused in the inventory and with C(-e).
        type: bool
        default: false
      slipway_repair_timeout:
        description: Seconds that a node may take to become healthy after a repair step. After the step
          C(restart), the wait is at most 120 seconds.
        type: int
        default: 600
      slipway_repair_cooldown:
        description: Seconds from a node's recovery until it may be repaired again.
        type: int
        default: 300
      slipway_repair_limit:
        description: How many times a node may be repaired. If it needs another repair, C(remediate) gives
          up and cordons it.
        type: int
        default: 3
      slipway_repair_memory:
        description: A node's repair history is forgotten after this many seconds without a repair.
        type: int
        default: 3600
      slipway_max_repairs:
        description: How many of a cluster's nodes may be under repair at once.
        type: int
        default: 1
      slipway_remediate_control_plane:
        description: Let C(remediate) repair control-plane nodes too, one at a time, if etcd keeps its
          quorum without the node.
        type: bool
        default: false
      slipway_machine_pools:
        description: Pools of machines that a provider role creates and deletes. Each pool has a C(name),
          a C(size) and a C(provider), and may have C(role), C(zones), C(options), C(vars), C(adopt),
          C(max_surge), C(max_unavailable), C(join_timeout) and C(user_data).
        type: list
        elements: dict
      slipway_management_kubeconfig:
        description: The path of a kubeconfig for Cluster API's management cluster. By default, Cluster
          API's objects are looked up in the cluster itself.
        type: str
      slipway_machine_templates:
        description: For each Cluster API MachineDeployment, the name of the machine template to use for
          each full Kubernetes version.
        type: dict
      slipway_autonode:
        description: The settings of the playbook C(autonode), which enables Karpenter on a ROSA cluster.
          They include the IAM role in C(role_arn), and the NodePools in C(manifests).
        type: dict
      slipway_backup_dir:
        description: The folder that holds the backups, on the controller or on C(slipway_backup_host).
          C(backup) requires it.
        type: str
      slipway_backup_host:
        description: An inventory host that keeps the backups instead of the controller. Under AWX it
          is required.
        type: str
      slipway_backup_passphrase:
        description: The passphrase that encrypts the backups, in the format of C(age). C(backup) refuses
          an empty one.
        type: str
      slipway_backup_recipients:
        description: Public keys from C(age-keygen) to encrypt the backups to, instead of a passphrase.
        type: list
        elements: str
      slipway_backup_identity:
        description: The secret key from C(age-keygen) with which C(restore) decrypts a backup that was
          encrypted to C(slipway_backup_recipients).
        type: str
      slipway_backup_keep:
        description: How many of a cluster's backups to keep. C(backup) deletes the older ones. The default
          is to keep all.
        type: int
      slipway_backup:
        description: The archive that C(restore) uses, as a path or as a name in C(slipway_backup_dir).
          The default is the newest backup with the CA that the hosts trust.
        type: str
      slipway_release_url:
        description: The base URL for downloads of kubeadm, the kubelet and kubectl.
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
        description: The base URL for downloads of containerd.
        type: str
        default: https://github.com/containerd/containerd/releases/download
      slipway_runc_version:
        description: The release of runc, for new nodes and for C(upgrade).
        type: str
        default: 1.4.3
      slipway_runc_url:
        description: The base URL for downloads of runc.
        type: str
        default: https://github.com/opencontainers/runc/releases/download
      slipway_cni_plugins_version:
        description: The release of the CNI plugins, for new nodes and for C(upgrade).
        type: str
        default: 1.9.0
      slipway_cni_plugins_url:
        description: The base URL for downloads of the CNI plugins.
        type: str
        default: https://github.com/containernetworking/plugins/releases/download
      slipway_crictl_url:
        description: The base URL for downloads of crictl. If that download fails, the node goes without
          crictl, except that kubeadm 1.30 and older require it.
        type: str
        default: https://github.com/kubernetes-sigs/cri-tools/releases/download
      slipway_checksums:
        description: The SHA-256 checksums that downloads must have, by names such as C(kubelet-1.34.3-amd64).
          Once you pin one release of a binary, you must pin every release of it that is downloaded.
        type: dict
      slipway_registry_mirrors:
        description: For each image registry, the URLs of the mirrors to try first.
        type: dict
      slipway_mirror_dir:
        description: The folder on the controller into which C(mirror) downloads, and from which C(slipway_push)
          sends.
        type: str
      slipway_mirror_from:
        description: The version that an upgrade will start from. C(mirror) then also downloads what the
          minors on the way need.
        type: str
      slipway_mirror_arch:
        description: 'The architectures that C(mirror) downloads for: C(amd64), C(arm64) or both.'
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
        description: The hosts, domains and ranges to reach without C(slipway_proxy).
        type: list
        elements: str
      slipway_ca_certificates:
        description: CA certificates to trust for downloads and image pulls, besides the system's. Give
          paths or PEM text.
        type: list
        elements: str
      slipway_registry_credentials:
        description: The C(username) and C(password) for each registry or mirror. Each key is a C(host)
          or C(host:port).
        type: dict
