"""Private to slipway.kube. The table of the `slipway_` variables. Their types and defaults are the fields of Settings.

`make variables` writes the argument spec of the role `observe`, and docs/variables.md, from the two.
Each variable also needs an example, in tests/tools/variable_examples.yml.
"""

from __future__ import annotations

from typing import NamedTuple

from . import readers
from .kernel import as_kernel_modules, as_sysctls
from .node_marks import as_labels, as_taints
from .pod_choices import as_pod_choice
from .pools import as_pools

PREFIX = "slipway_"


class Variable(NamedTuple):
    """A `shared` one has one value for a whole cluster."""

    name: str
    read: readers.Reader
    description: str
    shared: bool = False


BY_SUBJECT = {
    "The cluster and its hosts": [
        Variable(
            "version",
            readers.as_kubernetes,
            "The Kubernetes version to install or upgrade to, such as `1.34.3` or `v1.34.3`. A minor alone, such as "
            "`1.34`, means its newest patch. Quotes are optional, even for `1.30`.",
            shared=True,
        ),
        Variable(
            "versions",
            readers.as_patches,
            "The patch release to use for each minor. A minor that is not listed gets the newest patch at "
            "`slipway_release_url`.",
            shared=True,
        ),
        Variable("cluster", readers.as_label, "The name of the cluster that the host belongs to."),
        Variable(
            "node_name",
            readers.as_node_name,
            "The name of the host's Node. The default is its inventory name, in lower case.",
        ),
        Variable(
            "address",
            readers.as_ranges,
            "The host's IP address in the cluster, or a range to pick it from. For dual stack, give one of each "
            "family. The default is the address on the default route.",
        ),
        Variable(
            "pool",
            readers.as_label,
            "The host's pool, which becomes the Node's label `slipway.kube/pool`. `slipway_max_unavailable` applies "
            "to each pool.",
        ),
        Variable(
            "zone",
            readers.as_label,
            "The host's zone, which becomes the Node's label `topology.kubernetes.io/zone`. A batch of workers stays "
            "within one zone.",
        ),
        Variable(
            "labels",
            as_labels,
            "Labels to keep on the host's Node. A label that you drop from this map is removed from the Node.",
        ),
        Variable(
            "taints",
            as_taints,
            "Taints to keep on the host's Node, each with a `key`, an `effect` and an optional `value`. A taint that "
            "you drop from this list is removed from the Node.",
        ),
        Variable(
            "kubeconfig",
            readers.as_text,
            "The path of a kubeconfig on the controller. If the file does not exist, `bootstrap` writes the "
            "administrator's kubeconfig there. Without this variable, credentials are read from a control-plane host "
            "and kept in memory.",
            shared=True,
        ),
        Variable(
            "kubeconfig_context",
            readers.as_text,
            "The kubeconfig's context to use. The default is the context with the cluster's name, or else the current "
            "context if no other cluster shares the file.",
            shared=True,
        ),
        Variable(
            "api_endpoint",
            readers.as_endpoint,
            "Your load balancer for the API servers, as `host` or `host:port`. It cannot change later. The default is "
            "an HAProxy on every node's loopback.",
            shared=True,
        ),
        Variable(
            "pod_subnets",
            readers.as_ranges,
            "The address range for pods. For dual stack, give one of each family. It cannot change later.",
            shared=True,
        ),
        Variable(
            "service_subnets",
            readers.as_ranges,
            "The address range for Services, with the same families in the same order as `slipway_pod_subnets`. It "
            "cannot change later.",
            shared=True,
        ),
        Variable(
            "cni_manifests",
            readers.as_sources,
            "The manifests of your pod network, as paths or inline objects. They are kept applied like "
            "`slipway_addons`. The default is a built-in network of host routes, which needs all nodes on one subnet.",
            shared=True,
        ),
        Variable(
            "addons",
            readers.as_sources,
            "Manifests to keep applied, as paths or inline objects. `configure` applies them, waits for their "
            "workloads, and prunes the objects that you drop from the list. If the variable is unset, no add-on is "
            "pruned.",
            shared=True,
        ),
        Variable(
            "corefile",
            readers.as_corefile,
            "The text of CoreDNS's Corefile. If you unset the variable, the earlier Corefile is restored.",
            shared=True,
        ),
        Variable(
            "hardening",
            readers.as_flag,
            "Encrypt Secrets, keep an audit log, sign the kubelets' serving certificates, and follow the CIS "
            "Kubernetes Benchmark. It cannot be turned off again.",
            shared=True,
        ),
        Variable(
            "prune",
            readers.as_words,
            "Dropped add-on objects that may be deleted even though they hold data or belong to the pod network, such "
            "as a Namespace, CRD or volume. Name each as `Kind/name` or `Kind/namespace/name`.",
            shared=True,
        ),
        Variable(
            "firewall_api_clients",
            readers.as_networks,
            "The addresses and ranges, besides nodes and pods, that firewalld or ufw lets reach the API. The default "
            "is anyone, if the firewall was on when the node was built.",
        ),
        Variable(
            "firewall_node_port_clients",
            readers.as_networks,
            "The addresses and ranges, besides nodes and pods, that may reach the NodePorts of a host with firewalld "
            "or ufw. To allow anyone, give `0.0.0.0/0` and `::/0`.",
        ),
    ],
    "Adoption": [
        Variable(
            "adopt_vars",
            readers.as_text,
            "The file on the controller to which `adopt` writes the variables that describe the cluster. The default "
            "is `adopted-CLUSTER.yml` in the working directory.",
            shared=True,
        ),
        Variable(
            "move_etcd",
            readers.as_flag,
            "Have `adopt` move an adopted cluster's etcd from systemd services into static pods.",
            shared=True,
        ),
        Variable(
            "adopted",
            readers.as_flag,
            "Written by `adopt`, to mark the cluster as adopted. The cluster keeps its own pod network, and does not "
            "get the collection's default kubeadm settings.",
            shared=True,
        ),
        Variable(
            "api_proxy",
            readers.as_endpoint,
            "Written by `adopt`. The loopback address and port of the proxy through which each node reaches the API "
            "servers.",
            shared=True,
        ),
        Variable(
            "api_port", readers.as_port, "Written by `adopt`. The port on which the API servers listen.", shared=True
        ),
        Variable(
            "host_defaults",
            readers.as_mapping,
            "Written by `adopt`. The host's `node_name`, `address`, `pool`, `zone`, `labels` and `taints`, as it "
            "found them. The variables of those names override these values, except that labels and taints add up.",
        ),
    ],
    "A node's configuration": [
        Variable(
            "kubeadm_config",
            readers.as_sources,
            "Your settings for kubeadm (v1beta4), the kubelet and kube-proxy, as paths or inline documents. They are "
            "merged into the generated configuration, and `extraArgs` merge by name.",
        ),
        Variable(
            "os_configs",
            readers.as_sources,
            "OperatingSystemConfigs, which describe your own files and systemd units on the host, and the Secrets "
            "that they refer to. Give paths or inline documents.",
        ),
        Variable("sysctls", as_sysctls, "Sysctls and their values, applied at once and at each boot."),
        Variable("kernel_modules", as_kernel_modules, "Kernel modules, loaded at once and at each boot."),
        Variable(
            "disruption_rules",
            readers.as_sources,
            "Rules for how much disruption a change to a file or unit needs, inline or in files. Each has a `path` or "
            "a `unit`, and an `action`: `none`, `restart`, `drain` or `reboot`.",
        ),
        Variable(
            "agent",
            readers.as_flag,
            "Run the node agent on a worker. The agent corrects the node's drift, and lets `configure` change the "
            "node without SSH.",
        ),
        Variable(
            "ignore_preflight_errors",
            readers.as_words,
            "The checks to skip, both the collection's and kubeadm's. Use the name that a check's message shows in "
            "brackets.",
        ),
    ],
    "One run": [
        Variable(
            "nodes",
            readers.as_words,
            "The nodes that `remove_node` removes or `replace` replaces, by their names in the inventory or in the "
            "cluster. Any other job works only on these hosts, as with `--limit`.",
            shared=True,
        ),
        Variable(
            "reason",
            readers.as_text,
            "Your reason for taking nodes out of service with `drain`. `status` shows it.",
            shared=True,
        ),
        Variable(
            "rotate",
            readers.as_rotated,
            "What `rotate` replaces: any of `encryption_key`, `service_account_key` and `ca`.",
            shared=True,
        ),
        Variable(
            "confirm",
            readers.as_text,
            "The cluster's name, to confirm a `reset` or a `restore`. The `rollback` of a finished patch upgrade "
            "needs it too, if that began over 24 hours ago or `slipway_version` names a later version.",
            shared=True,
        ),
        Variable(
            "control_plane_only",
            readers.as_flag,
            "Leave the workers out of `upgrade`, `plan`, `rollback`, `configure`, `patch` and `reboot`. `reset`, "
            "`replace`, `adopt` and `rotate` refuse it.",
            shared=True,
        ),
        Variable(
            "break_lock",
            readers.as_flag,
            "Take the cluster's lock from another run. Use it only when that run is dead.",
        ),
        Variable(
            "report_dir",
            readers.as_text,
            "A folder on the controller, for each run's reports and a copy of `remediate`'s evidence.",
        ),
    ],
    "Rollouts": [
        Variable(
            "max_unavailable",
            readers.as_max_unavailable,
            "How many workers of each pool a rollout may take out of service at once. A map sets it for each pool by "
            "name.",
            shared=True,
        ),
        Variable(
            "trial",
            readers.as_flag,
            "Have `upgrade` stop at a trial, in which the control plane runs the next minor's binaries but emulates "
            "the current minor. `rollback` can undo a trial.",
            shared=True,
        ),
        Variable(
            "trial_soak",
            readers.as_seconds,
            "Have `upgrade` try each minor first, and watch the trial for this many seconds. It then commits the "
            "trial, or rolls it back if it saw a fault. With 0, there is no such watch.",
            shared=True,
        ),
        Variable(
            "plan_hash",
            readers.as_hashes,
            "The hash that `plan` printed, or one for each cluster of a fleet. `upgrade` then refuses any other plan.",
            shared=True,
        ),
        Variable(
            "before_node",
            readers.as_text,
            "A task file to run for each node before its drain. `slipway_node` holds the node's inventory name.",
        ),
        Variable(
            "after_node",
            readers.as_text,
            "A task file to run for each node once it is verified, before it is uncordoned.",
        ),
        Variable(
            "after_batch",
            readers.as_text,
            "A task file to run on the controller after each batch. `slipway_batch` lists the batch's nodes.",
            shared=True,
        ),
        Variable(
            "gates",
            readers.as_sources,
            "Conditions on Kubernetes objects that must hold before a rollout and after each batch. Each has an "
            "`apiVersion`, a `kind`, a `name`, an optional `namespace`, and a JMESPath `expression`.",
            shared=True,
        ),
        Variable("gate_timeout", readers.as_seconds, "Seconds that a rollout waits for `slipway_gates` to hold."),
        Variable(
            "node_timeout",
            readers.as_seconds,
            "Seconds that a node, or a control-plane component, may take to become healthy.",
        ),
        Variable(
            "reboot_timeout",
            readers.as_seconds,
            "Seconds that a node may take to be Ready after a reboot by `configure`, `patch` or `reboot`. It also "
            "extends the wait for a node that Karpenter or Cluster API replaces.",
        ),
    ],
    "Drains": [
        Variable("drain_timeout", readers.as_seconds, "Seconds that a drain may take."),
        Variable(
            "bypass_budgets",
            as_pod_choice,
            "When a drain times out, delete the pods that a PodDisruptionBudget or a missing controller manager holds.",
            shared=True,
        ),
        Variable(
            "evict_bare_pods", as_pod_choice, "Let a drain evict pods that no controller will recreate.", shared=True
        ),
        Variable(
            "evict_emptydir_pods",
            as_pod_choice,
            "Let a drain evict pods with an `emptyDir` on disk, whose data is then lost.",
            shared=True,
        ),
        Variable(
            "wait_for_jobs",
            as_pod_choice,
            "Let the pods of Jobs finish instead of evicting them, for up to `slipway_drain_timeout`.",
            shared=True,
        ),
        Variable(
            "evict_unschedulable_pods",
            readers.as_flag,
            "Let `remove_node` and `reset` evict pods that no other node has room for.",
            shared=True,
        ),
        Variable(
            "abandon_local_volumes",
            readers.as_flag,
            "Let a job erase a node or delete its machine even though a bound local PersistentVolume has its data "
            "there.",
            shared=True,
        ),
    ],
    "Fleets": [
        Variable(
            "wave",
            readers.as_wave,
            "The cluster's wave in a fleet's rollout. Clusters of one wave run in parallel, and lower numbers go "
            "first.",
            shared=True,
        ),
        Variable(
            "max_clusters",
            readers.as_count,
            "How many clusters of a wave a rollout works on at once. The default is all, as far as Ansible's forks "
            "allow.",
            shared=True,
        ),
        Variable(
            "wave_soak",
            readers.as_seconds,
            "Seconds for which a cluster must stay healthy after its rollout, if a later wave follows.",
            shared=True,
        ),
        Variable(
            "after_wave",
            readers.as_text,
            "A task file to run on the controller for each cluster after its soak, if a later wave follows. "
            "`slipway_cluster` holds the cluster's name.",
            shared=True,
        ),
        Variable(
            "failure_budget",
            readers.as_amount,
            "How many clusters may fail. Once more have failed, no further cluster is started.",
            shared=True,
        ),
        Variable(
            "maintenance_windows",
            readers.as_windows,
            "The times at which a rollout may begin a batch. Each window has a cron `schedule`, a `duration` and a "
            "`time_zone`. The default is any time.",
            shared=True,
        ),
        Variable(
            "planned",
            readers.as_planned,
            "Set by `plan` for the later jobs of an AWX workflow. It holds each cluster's plan hash, and `upgrade` "
            "refuses any other plan unless `slipway_plan_hash` names it.",
        ),
        Variable(
            "results",
            readers.ignored,
            "Set by a job for the later jobs of an AWX workflow. It holds each cluster's `outcome`, `next` and "
            "`summary`. The collection does not read it.",
        ),
    ],
    "Health and repair": [
        Variable(
            "health_checks",
            readers.as_sources,
            "The MachineHealthChecks or NodeHealthChecks by which `remediate` finds unhealthy nodes, as paths or "
            "inline documents. They replace the default check.",
            shared=True,
        ),
        Variable(
            "unhealthy_after",
            readers.as_seconds,
            "The default health check calls a node unhealthy once it has not been Ready for this many seconds.",
            shared=True,
        ),
        Variable(
            "max_unhealthy",
            readers.as_amount,
            "The default health check allows no repair while more nodes than this are unhealthy. A percentage rounds "
            "down, but not below one.",
            shared=True,
        ),
        Variable(
            "floor_of_one",
            readers.as_flag,
            "In your own health checks, allow one repair even if a percentage limit rounds down to zero. The default "
            "check always does.",
            shared=True,
        ),
        Variable(
            "repair_ladder",
            readers.as_ladder,
            "The repair steps that `remediate` tries, in order. Choose from `evidence`, `restart`, `reboot`, `fence`, "
            "`rejoin` and `replace`.",
        ),
        Variable(
            "fence",
            readers.as_text,
            "A task file that cuts or restores an unreachable host's power. It runs on the controller, with the "
            "host's name in `slipway_node`, and `off` or `on` in `slipway_power`.",
        ),
        Variable(
            "host_is_off",
            readers.as_confirmation,
            "A fact that the tasks in `slipway_fence` set to true once they have seen that the host is off. True is "
            "refused in the inventory and with `-e`.",
        ),
        Variable(
            "repair_timeout",
            readers.as_seconds,
            "Seconds that a node may take to become healthy after a repair step. After the step `restart`, the wait "
            "is at most 120 seconds.",
        ),
        Variable(
            "repair_cooldown", readers.as_seconds, "Seconds from a node's recovery until it may be repaired again."
        ),
        Variable(
            "repair_limit",
            readers.as_count,
            "How many times a node may be repaired. If it needs another repair, `remediate` gives up and cordons it.",
        ),
        Variable(
            "repair_memory",
            readers.as_seconds,
            "A node's repair history is forgotten after this many seconds without a repair.",
            shared=True,
        ),
        Variable(
            "max_repairs", readers.as_count, "How many of a cluster's nodes may be under repair at once.", shared=True
        ),
        Variable(
            "remediate_control_plane",
            readers.as_flag,
            "Let `remediate` repair control-plane nodes too, one at a time, if etcd keeps its quorum without the node.",
        ),
    ],
    "Machines": [
        Variable(
            "machine_pools",
            as_pools,
            "Pools of machines that a provider role creates and deletes. Each pool has a `name`, a `size` and a "
            "`provider`, and may have `role`, `zones`, `options`, `vars`, `adopt`, `max_surge`, `max_unavailable`, "
            "`join_timeout` and `user_data`.",
            shared=True,
        ),
        Variable(
            "management_kubeconfig",
            readers.as_text,
            "The path of a kubeconfig for Cluster API's management cluster. By default, Cluster API's objects are "
            "looked up in the cluster itself.",
            shared=True,
        ),
        Variable(
            "machine_templates",
            readers.as_machine_templates,
            "For each Cluster API MachineDeployment, the name of the machine template to use for each full Kubernetes "
            "version.",
            shared=True,
        ),
        Variable(
            "autonode",
            readers.as_mapping,
            "The settings of the playbook `autonode`, which enables Karpenter on a ROSA cluster. They include the IAM "
            "role in `role_arn`, and the NodePools in `manifests`.",
        ),
    ],
    "Backups": [
        Variable(
            "backup_dir",
            readers.as_text,
            "The folder that holds the backups, on the controller or on `slipway_backup_host`. `backup` requires it.",
            shared=True,
        ),
        Variable(
            "backup_host",
            readers.as_text,
            "An inventory host that keeps the backups instead of the controller. Under AWX it is required.",
            shared=True,
        ),
        Variable(
            "backup_passphrase",
            readers.as_secret,
            "The passphrase that encrypts the backups, in the format of `age`. `backup` refuses an empty one.",
            shared=True,
        ),
        Variable(
            "backup_recipients",
            readers.as_recipients,
            "Public keys from `age-keygen` to encrypt the backups to, instead of a passphrase.",
            shared=True,
        ),
        Variable(
            "backup_identity",
            readers.as_identity,
            "The secret key from `age-keygen` with which `restore` decrypts a backup that was encrypted to "
            "`slipway_backup_recipients`.",
            shared=True,
        ),
        Variable(
            "backup_keep",
            readers.as_count,
            "How many of a cluster's backups to keep. `backup` deletes the older ones. The default is to keep all.",
            shared=True,
        ),
        Variable(
            "backup",
            readers.as_text,
            "The archive that `restore` uses, as a path or as a name in `slipway_backup_dir`. The default is the "
            "newest backup with the CA that the hosts trust.",
            shared=True,
        ),
    ],
    "Downloads": [
        Variable("release_url", readers.as_url, "The base URL for downloads of kubeadm, the kubelet and kubectl."),
        Variable(
            "runtime_source",
            readers.one_of("upstream", "distribution", "existing"),
            "Where containerd, runc and the CNI plugins come from. `upstream` is their release archives, "
            "`distribution` is apt or dnf, and `existing` leaves the binaries as found. A node keeps the source "
            "that it was built with.",
        ),
        Variable(
            "containerd_version",
            readers.as_release,
            "The release of containerd, 1.7 or 2.x, for new nodes and for `upgrade`.",
        ),
        Variable("containerd_url", readers.as_url, "The base URL for downloads of containerd."),
        Variable("runc_version", readers.as_release, "The release of runc, for new nodes and for `upgrade`."),
        Variable("runc_url", readers.as_url, "The base URL for downloads of runc."),
        Variable(
            "cni_plugins_version",
            readers.as_release,
            "The release of the CNI plugins, for new nodes and for `upgrade`.",
        ),
        Variable("cni_plugins_url", readers.as_url, "The base URL for downloads of the CNI plugins."),
        Variable(
            "crictl_url",
            readers.as_url,
            "The base URL for downloads of crictl. If that download fails, the node goes without crictl, except that "
            "kubeadm 1.30 and older require it.",
        ),
        Variable(
            "checksums",
            readers.as_checksums,
            "The SHA-256 checksums that downloads must have, by names such as `kubelet-1.34.3-amd64`. Once you pin "
            "one release of a binary, you must pin every release of it that is downloaded.",
        ),
        Variable(
            "registry_mirrors", readers.as_mirrors, "For each image registry, the URLs of the mirrors to try first."
        ),
    ],
    "Closed networks": [
        Variable(
            "mirror_dir",
            readers.as_text,
            "The folder on the controller into which `mirror` downloads, and from which `slipway_push` sends.",
        ),
        Variable(
            "mirror_from",
            readers.as_kubernetes,
            "The version that an upgrade will start from. `mirror` then also downloads what the minors on the way "
            "need.",
        ),
        Variable(
            "mirror_arch",
            readers.as_architectures,
            "The architectures that `mirror` downloads for: `amd64`, `arm64` or both.",
        ),
        Variable("push", readers.as_flag, "Send the host its binaries and images from `slipway_mirror_dir`, over SSH."),
        Variable("proxy", readers.as_proxy, "The HTTP proxy for downloads, packages and containerd."),
        Variable("no_proxy", readers.as_exemptions, "The hosts, domains and ranges to reach without `slipway_proxy`."),
        Variable(
            "ca_certificates",
            readers.as_texts,
            "CA certificates to trust for downloads and image pulls, besides the system's. Give paths or PEM text.",
        ),
        Variable(
            "registry_credentials",
            readers.as_credentials,
            "The `username` and `password` for each registry or mirror. Each key is a `host` or `host:port`.",
        ),
    ],
}
VARIABLES = {PREFIX + each.name: each for section in BY_SUBJECT.values() for each in section}
SHARED = [each.name for each in VARIABLES.values() if each.shared]
