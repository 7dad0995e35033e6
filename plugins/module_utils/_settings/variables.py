"""Private to slipway.kube. The table of the `slipway_` variables. Their types and defaults are the fields of Settings.

`make variables` writes the argument spec of the role `observe`, and docs/variables.md, from the two.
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
            'Kubernetes, as `"1.34.3"`, `"v1.34.3"`, or `"1.34"` for that minor\'s newest patch. Quote it.',
            shared=True,
        ),
        Variable(
            "versions",
            readers.as_patches,
            'The patch to use for a minor, as in `{"1.33": "1.33.4"}`. Otherwise the mirror names its newest.',
            shared=True,
        ),
        Variable("cluster", readers.as_label, "The cluster that the host belongs to."),
        Variable(
            "node_name",
            readers.as_node_name,
            "The name of the host's Node. The default is its inventory name, in lower case.",
        ),
        Variable(
            "address",
            readers.as_ranges,
            "The host's address in the cluster, or a range to pick it from. For dual stack, one of each family. The "
            "default is the address on the default route.",
        ),
        Variable("pool", readers.as_label, "Becomes the Node's label `slipway.kube/pool`."),
        Variable("zone", readers.as_label, "Becomes the Node's label `topology.kubernetes.io/zone`."),
        Variable("labels", as_labels, "Labels to keep on the host's Node. One that is dropped here is removed there."),
        Variable("taints", as_taints, "Taints to keep there likewise, each with `key`, `effect` and perhaps `value`."),
        Variable(
            "kubeconfig",
            readers.as_text,
            "A kubeconfig on the controller. `bootstrap` writes the administrator's there if the file does not "
            "exist. Without it, credentials are read from a control-plane host and kept in memory.",
            shared=True,
        ),
        Variable(
            "kubeconfig_context",
            readers.as_text,
            "The context to use. The default is the one with the cluster's name. The current context serves only a "
            "cluster that shares the file with no other.",
            shared=True,
        ),
        Variable(
            "api_endpoint",
            readers.as_endpoint,
            "Your load balancer for the API servers, as `host` or `host:port`. It cannot change later. The default "
            "is HAProxy on every node's loopback.",
            shared=True,
        ),
        Variable(
            "pod_subnets",
            readers.as_ranges,
            "The pods' range. For dual stack, one of each family. It cannot change later.",
            shared=True,
        ),
        Variable(
            "service_subnets",
            readers.as_ranges,
            "The Services' range, with the same families in the same order. It cannot change later.",
            shared=True,
        ),
        Variable(
            "cni_manifests",
            readers.as_sources,
            "Your pod network, as paths or inline objects. They are kept applied like `slipway_addons`. The "
            "default is built-in host routes, for nodes on one subnet.",
            shared=True,
        ),
        Variable(
            "addons",
            readers.as_sources,
            "Manifests, as paths or inline objects, that `configure` applies, waits for, and prunes once they are "
            "dropped. Unset, it prunes nothing.",
            shared=True,
        ),
        Variable(
            "corefile",
            readers.as_corefile,
            "The text of CoreDNS's Corefile. Once it is dropped, the earlier one is back.",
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
            "Consent to prune a dropped Namespace, definition, volume or pod network, each as `Kind/name` or "
            "`Kind/namespace/name`.",
            shared=True,
        ),
        Variable(
            "firewall_api_clients",
            readers.as_networks,
            "Addresses and ranges to which firewalld or ufw opens the API, besides nodes and pods. The default is "
            "anyone, if the firewall was on when the node was built.",
        ),
        Variable(
            "firewall_node_port_clients",
            readers.as_networks,
            "Addresses and ranges to which firewalld or ufw opens the NodePorts, besides nodes and pods. For "
            "anyone, give `0.0.0.0/0` and `::/0`.",
        ),
    ],
    "Adoption": [
        Variable(
            "adopt_vars",
            readers.as_text,
            "Where on the controller `adopt` writes the variables that describe the cluster. The default is "
            "`adopted-CLUSTER.yml`, in the working folder.",
            shared=True,
        ),
        Variable(
            "move_etcd",
            readers.as_flag,
            "Have `adopt` move an adopted cluster's etcd from services on its hosts into static pods.",
            shared=True,
        ),
        Variable(
            "adopted",
            readers.as_flag,
            "`adopt` writes this. The cluster keeps its pod network, and gets none of our settings for kubeadm.",
            shared=True,
        ),
        Variable(
            "api_proxy",
            readers.as_endpoint,
            "`adopt` writes this. The place on each node's loopback where a proxy leads to the API servers.",
            shared=True,
        ),
        Variable("api_port", readers.as_port, "`adopt` writes this. The API servers' port.", shared=True),
        Variable(
            "host_defaults",
            readers.as_mapping,
            "`adopt` writes this. The host's `node_name`, `address`, `pool`, `zone`, `labels` and `taints`, where the "
            "variables of those names do not say otherwise.",
        ),
    ],
    "A node's configuration": [
        Variable(
            "kubeadm_config",
            readers.as_sources,
            "Paths or inline documents, merged into the generated configuration of kubeadm (v1beta4), the kubelet "
            "and kube-proxy. `extraArgs` merge by name.",
        ),
        Variable(
            "os_configs",
            readers.as_sources,
            "Your OperatingSystemConfigs, and their Secrets, as paths or inline documents.",
        ),
        Variable("sysctls", as_sysctls, "Kernel settings by name, applied at once and at each boot."),
        Variable("kernel_modules", as_kernel_modules, "Kernel modules, loaded at once and at each boot."),
        Variable(
            "disruption_rules",
            readers.as_sources,
            "What a change needs, as rules with an `action` and either a `path` or a `unit`, inline or in files. "
            "The action is `none`, `restart`, `drain` or `reboot`.",
        ),
        Variable(
            "agent",
            readers.as_flag,
            "Run the node agent on a worker, so that it repairs its drift and can be configured without SSH.",
        ),
        Variable(
            "ignore_preflight_errors",
            readers.as_words,
            "Checks to skip, ours and kubeadm's, by the name that their message gives in brackets.",
        ),
    ],
    "One run": [
        Variable(
            "nodes",
            readers.as_words,
            "The nodes that `remove_node` or `replace` gets rid of. Any other job is narrowed to them, as by "
            "`--limit`. Use their names in the inventory or in the cluster.",
            shared=True,
        ),
        Variable("reason", readers.as_text, "Why `drain` keeps the nodes out. `status` shows it.", shared=True),
        Variable(
            "rotate",
            readers.as_rotated,
            "What `rotate` replaces: any of `encryption_key`, `service_account_key` and `ca`.",
            shared=True,
        ),
        Variable(
            "confirm",
            readers.as_text,
            "The cluster's name, which `reset`, `restore` and a late `rollback` require.",
            shared=True,
        ),
        Variable(
            "control_plane_only",
            readers.as_flag,
            "Leave the workers out of `upgrade`, `rollback`, `configure` and `patch`.",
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
            "How many workers of each pool are worked on at once. A count, a percentage, or a map by pool.",
            shared=True,
        ),
        Variable(
            "trial",
            readers.as_flag,
            "Have `upgrade` stop once the control plane runs the next minor's binaries, while `rollback` can undo it.",
            shared=True,
        ),
        Variable(
            "trial_soak",
            readers.as_seconds,
            "Seconds for which `upgrade` watches a trial of each minor. It then commits the trial, or rolls it back.",
            shared=True,
        ),
        Variable(
            "plan_hash",
            readers.as_hashes,
            "The hash that `plan` printed, or a fleet's hashes. `upgrade` then refuses any other plan.",
            shared=True,
        ),
        Variable(
            "before_node", readers.as_text, "A task file to run for each node before its drain. It sees `slipway_node`."
        ),
        Variable(
            "after_node",
            readers.as_text,
            "A task file to run for each node once it is verified, before it is uncordoned.",
        ),
        Variable(
            "after_batch",
            readers.as_text,
            "A task file to run on the controller after each batch. It sees `slipway_batch`.",
            shared=True,
        ),
        Variable(
            "gates",
            readers.as_sources,
            "Conditions that must hold before a rollout and after each batch. Each has `apiVersion`, `kind`, "
            "`name`, perhaps `namespace`, and a JMESPath `expression`.",
            shared=True,
        ),
        Variable("gate_timeout", readers.as_seconds, "Seconds to wait for the gates."),
        Variable(
            "node_timeout",
            readers.as_seconds,
            "Seconds that a node, or a control-plane component, may take to become healthy.",
        ),
        Variable(
            "reboot_timeout",
            readers.as_seconds,
            "Seconds that a node may take to be Ready after a reboot by `configure` or `patch`.",
        ),
    ],
    "Drains": [
        Variable("drain_timeout", readers.as_seconds, "Seconds that a drain may take."),
        Variable(
            "bypass_budgets",
            as_pod_choice,
            "Delete the pods that a PodDisruptionBudget still holds when the time for a drain is up.",
            shared=True,
        ),
        Variable(
            "evict_bare_pods",
            as_pod_choice,
            "Let a drain evict pods that no controller will bring back.",
            shared=True,
        ),
        Variable(
            "evict_emptydir_pods",
            as_pod_choice,
            "Let a drain evict pods with `emptyDir` volumes, whose data is lost.",
            shared=True,
        ),
        Variable(
            "wait_for_jobs",
            as_pod_choice,
            "Let the pods of Jobs finish, within the time for a drain, in place of evicting them.",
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
            "Let a node be erased or its machine deleted, though a bound PersistentVolume has its data there.",
            shared=True,
        ),
    ],
    "Fleets": [
        Variable(
            "wave", readers.as_wave, "The cluster's place in a fleet's rollout. Lower numbers go first.", shared=True
        ),
        Variable(
            "max_clusters",
            readers.as_count,
            "How many clusters of a wave are rolled at once. Ansible's forks limit that too.",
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
            "A task file to run on the controller for each cluster after that. It sees `slipway_cluster`.",
            shared=True,
        ),
        Variable(
            "failure_budget",
            readers.as_amount,
            "How many clusters may have failed when another is to begin. A count, or a percentage.",
            shared=True,
        ),
        Variable(
            "maintenance_windows",
            readers.as_windows,
            "When a rollout may begin a batch. Each has a cron `schedule`, a `duration` and a `time_zone`. The "
            "default is at any time.",
            shared=True,
        ),
        Variable(
            "planned",
            readers.as_planned,
            "Each cluster's plan hash, as `plan` hands it to an AWX workflow's later jobs.",
        ),
        Variable("results", readers.ignored, "What a job hands to an AWX workflow's later jobs. It is not read."),
    ],
    "Health and repair": [
        Variable(
            "health_checks",
            readers.as_sources,
            "MachineHealthCheck or NodeHealthCheck documents, as paths or inline. They replace the default check.",
            shared=True,
        ),
        Variable(
            "unhealthy_after",
            readers.as_seconds,
            "For the default health check, the seconds for which a node must not have been Ready.",
            shared=True,
        ),
        Variable(
            "max_unhealthy",
            readers.as_amount,
            "For the default health check, the count or percentage of unhealthy nodes above which nothing is "
            "repaired. A percentage rounds down, but not below one.",
            shared=True,
        ),
        Variable(
            "floor_of_one",
            readers.as_flag,
            "In your own health checks too, let a percentage that rounds to zero allow one repair.",
            shared=True,
        ),
        Variable(
            "repair_ladder",
            readers.as_ladder,
            "The steps of a repair, in order, from `evidence`, `restart`, `reboot`, `fence`, `rejoin` and `replace`.",
        ),
        Variable(
            "fence",
            readers.as_text,
            "A task file that cuts or restores an unreachable host's power. It runs on the controller, and sees "
            "`slipway_node` and `slipway_power`, which is `off` or `on`.",
        ),
        Variable(
            "host_is_off",
            readers.as_confirmation,
            "Only for the tasks in `slipway_fence`, which set it to true once they have seen that the host is off.",
        ),
        Variable(
            "repair_timeout",
            readers.as_seconds,
            "Seconds that a node may take to be healthy after a repair step. After `restart`, at most 120.",
        ),
        Variable(
            "repair_cooldown", readers.as_seconds, "Seconds from a node's recovery until it may be repaired again."
        ),
        Variable("repair_limit", readers.as_count, "How often a node is repaired before it is given up."),
        Variable(
            "repair_memory",
            readers.as_seconds,
            "Seconds without a repair after which a node's history is forgotten.",
            shared=True,
        ),
        Variable("max_repairs", readers.as_count, "How many repairs may be in flight in a cluster.", shared=True),
        Variable(
            "remediate_control_plane",
            readers.as_flag,
            "Let `remediate` repair control-plane nodes too, while etcd keeps its quorum without them.",
        ),
    ],
    "Machines": [
        Variable(
            "machine_pools",
            as_pools,
            "Nodes that a provider creates and deletes. Each pool has a `name`, a `size` and a `provider`, and may "
            "have `role`, `zones`, `options`, `vars`, `adopt`, `max_surge`, `max_unavailable`, `join_timeout` and "
            "`user_data`.",
            shared=True,
        ),
        Variable(
            "management_kubeconfig",
            readers.as_text,
            "The kubeconfig of the cluster that has Cluster API's objects. The default is the cluster itself.",
            shared=True,
        ),
        Variable(
            "machine_templates",
            readers.as_machine_templates,
            'By MachineDeployment, the machine template for each version, as in `{workers: {"1.34.3": workers-34}}`.',
            shared=True,
        ),
        Variable("autonode", readers.as_mapping, "What the playbook `autonode` sets up."),
    ],
    "Backups": [
        Variable(
            "backup_dir",
            readers.as_text,
            "The folder of the backups, on the controller or on `slipway_backup_host`.",
            shared=True,
        ),
        Variable(
            "backup_host",
            readers.as_text,
            "A host of the inventory that keeps the backups. Under AWX it is required.",
            shared=True,
        ),
        Variable(
            "backup_passphrase",
            readers.as_secret,
            "Encrypts the backups, in the format of `age`. `backup` refuses an empty one.",
            shared=True,
        ),
        Variable(
            "backup_recipients",
            readers.as_recipients,
            "Public keys of `age` to encrypt the backups to, in place of a passphrase.",
            shared=True,
        ),
        Variable(
            "backup_identity", readers.as_identity, "The secret key with which `restore` opens those.", shared=True
        ),
        Variable(
            "backup_keep", readers.as_count, "How many of a cluster's backups stay. The default is all.", shared=True
        ),
        Variable(
            "backup",
            readers.as_text,
            "The archive for `restore`, as a path or a name in `slipway_backup_dir`. The default is the newest of "
            "the CA that the hosts trust.",
            shared=True,
        ),
    ],
    "Downloads": [
        Variable("release_url", readers.as_url, "Where kubeadm, the kubelet and kubectl come from."),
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
        Variable("containerd_url", readers.as_url, "Where containerd's releases come from."),
        Variable("runc_version", readers.as_release, "The release of runc, for new nodes and for `upgrade`."),
        Variable("runc_url", readers.as_url, "Where runc's releases come from."),
        Variable(
            "cni_plugins_version",
            readers.as_release,
            "The release of the CNI plugins, for new nodes and for `upgrade`.",
        ),
        Variable("cni_plugins_url", readers.as_url, "Where the CNI plugins' releases come from."),
        Variable(
            "crictl_url",
            readers.as_url,
            "Where crictl comes from. A node goes without it if it is not there, unless its kubeadm is 1.30 or older.",
        ),
        Variable(
            "checksums",
            readers.as_checksums,
            "The SHA-256 checksums that downloads must have, by names such as `kubelet-1.34.3-amd64`.",
        ),
        Variable(
            "registry_mirrors",
            readers.as_mirrors,
            "For each registry, such as `registry.k8s.io`, the URLs to try first.",
        ),
    ],
    "Closed networks": [
        Variable(
            "mirror_dir",
            readers.as_text,
            "The folder on the controller that `mirror` fills, and `slipway_push` sends from.",
        ),
        Variable("mirror_from", readers.as_kubernetes, "For `mirror`, the version that an upgrade will start from."),
        Variable("mirror_arch", readers.as_architectures, "For `mirror`, the hosts' architectures."),
        Variable("push", readers.as_flag, "Send the host its binaries and images from `slipway_mirror_dir`, over SSH."),
        Variable("proxy", readers.as_proxy, "The HTTP proxy for downloads, packages and containerd."),
        Variable("no_proxy", readers.as_exemptions, "The hosts, domains and ranges to reach without it."),
        Variable(
            "ca_certificates", readers.as_texts, "More CAs to trust for downloads and images, as paths or PEM text."
        ),
        Variable(
            "registry_credentials",
            readers.as_credentials,
            "For each registry or mirror, as `host` or `host:port`, a `username` and a `password`.",
        ),
    ],
}
VARIABLES = {PREFIX + each.name: each for section in BY_SUBJECT.values() for each in section}
SHARED = [each.name for each in VARIABLES.values() if each.shared]
