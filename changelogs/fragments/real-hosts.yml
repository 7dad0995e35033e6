---
breaking_changes:
  - >-
    ``upgrade`` and ``plan`` block on a flag or feature gate that the target refuses, and on an etcd older than 3.6.11 before Kubernetes 1.37.
    Take the flag or gate out, or follow the message. The checks are ``ComponentFlags``, ``FeatureGates`` and ``EtcdVersion``.
  - >-
    ``bootstrap`` refuses new pod network manifests whose Flannel or Calico range does not fit ``slipway_pod_subnets``.
    Make the two agree, or ignore the check ``PodRange``.
  - >-
    No job reboots a node into swap, SELinux enforcing or a firewall that it does not run now, or while firewalld has an opening that would be lost.
    The message says what to change on the host.
  - >-
    ``upgrade`` installs the updates of containerd, runc and the CNI plugins on nodes with ``slipway_runtime_source: distribution``, and drains a node for that.
    Hold the packages to keep them as they are.
minor_changes:
  - Swap, firewalld, ufw and SELinux enforcing no longer refuse a host. Swap is turned off unless the kubelet is set to use it, the firewall is
    opened to the cluster, and SELinux gets a policy module. The firewalls of existing nodes stay as they are until
    ``slipway_firewall_api_clients`` or ``slipway_firewall_node_port_clients`` is set.
  - New clusters have the kubelet's graceful node shutdown, for 30 s.
  - Hosts with sudo-rs work with a become password.
  - On EL10, ``kernel-modules-extra`` is installed.
  - Nodes get files that keep systemd-networkd, NetworkManager, needrestart and unattended-upgrades out of their way, and our sysctls are
    read last. They show as drift until ``configure`` or ``bootstrap`` has run, which drains no node for them.
  - The variable ``slipway_checksums`` pins downloads. The default runc and CNI plugins are pinned when they come from upstream.
  - A host reboots after ``patch`` if a system service still runs a binary or library that has been replaced.
  - An expired repository key is named, with its cure.
  - From Kubernetes 1.35, kubeadm skips ``SystemVerification`` on a host where cgroup v1 has been allowed.
bugfixes:
  - The reboot of a control-plane host no longer waits 90 s for its API server to stop.
  - What kubeadm wrote, downloaded packages and pulled images are synced before they count as done, so a power cut leaves none of them empty.
  - With dnf, an upgrade stages the package of the host's architecture, and only if the repository's signature holds.
  - Every use of apt, dpkg and rpm waits for their locks, that of apt's lists too.
  - A ``restore`` works with the etcd image of Kubernetes 1.34.0 and 1.34.1, which has no ``etcdutl``. With ``slipway_push``, run ``mirror`` again first.
  - A new kernel of a flavour that the host does not run is no longer taken for a rollback.
  - The built-in pod network puts a lost route back within seconds.
  - A sysctl that a node needs, and that is off in the kernel, counts as drift.
  - The interfaces of a pod network are removed by ``reset``, and no longer make ``bootstrap`` refuse the host.
  - If an API server's host died behind your own load balancer, nodes could go 135 s without a route to a new node's pods. They now reconnect after 15 s.
