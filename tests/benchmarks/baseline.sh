#!/usr/bin/env bash
# kubeadm's documented procedure as a plain script, to time the collection against.
#
#   tests/lab/lab run -- tests/benchmarks/baseline.sh bootstrap|upgrade|join VERSION
#
# `join` adds the last worker to a cluster that was built with WITHOUT set to its name. CLUSTER picks another of the
# lab's clusters, and LAYOUT names a script that changes how it is built.
set -euo pipefail

if [[ $# != 2 || ! $1 =~ ^(bootstrap|upgrade|join)$ || -z ${SLIPWAY_LAB_SSH_CONFIG:-} ]]; then
  echo "usage: lab run -- $0 bootstrap|upgrade|join VERSION" >&2
  exit 2
fi
action=$1 version=${2#v}

# The cluster's hosts, and the mirror's addresses and versions.
declare -A setting address
declare -a control_planes workers
eval "$(
  python3 - "$ANSIBLE_INVENTORY" <<'PYTHON'
import json, os, shlex, sys

lab = json.load(open(sys.argv[1]))["all"]
settings = {name[len("slipway_"):]: value for name, value in lab["vars"].items() if name.startswith("slipway_")}
settings["registry"] = settings["registry_mirrors"]["registry.k8s.io"][0]
settings["documents"] = "".join("---\n%s\n" % json.dumps(each) for each in settings["kubeadm_config"])
for name, value in settings.items():
    print("setting[%s]=%s" % (name, shlex.quote(str(value))))
seen = {os.environ.get("WITHOUT")}
for array, group in (("control_planes", "kube_control_plane"), ("workers", "kube_node")):
    names = []
    for name, host in lab["children"][group]["hosts"].items():
        if host.get("slipway_cluster") == os.environ.get("CLUSTER") and name not in seen:
            seen.add(name)
            names.append(name)
            print("address[%s]=%s" % (name, host["ansible_host"]))
    print("%s=(%s)" % (array, " ".join(names)))
PYTHON
)"
nodes=("${control_planes[@]}" "${workers[@]}")
first=${control_planes[0]}
lab_flags=--ignore-preflight-errors=SystemVerification
endpoint=127.0.0.1:16443 init_fields= cluster_fields= join_flags=

# adapt HOST comes before kubeadm, and finish after everything.
adapt() { :; }
finish() { :; }

say() { printf '%4d s  %s\n' "$SECONDS" "$*"; }

# on HOST [SCRIPT]: run a script, by default from stdin, as root. Its output is shown only if it fails.
on() {
  local script=${2:-$(cat)} output
  if ! output=$(ask "$1" "$script" 2>&1); then
    printf '%s failed:\n%s\n' "$1" "$output" >&2
    return 1
  fi
}

# ask HOST SCRIPT: the same, with its output.
ask() {
  ssh -F "$SLIPWAY_LAB_SSH_CONFIG" "$1" sudo KUBECONFIG=/etc/kubernetes/admin.conf bash -euo pipefail \
    <<<"{ $(declare -f fetch install_kubernetes); $2"$'\n'"} </dev/null"
}

wait_for() {
  local pid failed=0
  for pid; do wait "$pid" || failed=1; done
  return $failed
}

# in_parallel FUNCTION HOST...
in_parallel() {
  local host pids=()
  for host in "${@:2}"; do
    "$1" "$host" &
    pids+=($!)
  done
  wait_for "${pids[@]}"
}

# fetch URL [CHECKSUM_URL], on a host. apt's own downloader saves installing curl.
fetch() {
  /usr/lib/apt/apt-helper download-file "$1" "${1##*/}"
  [[ -z ${2:-} ]] || fetch "$2"
}

# install_kubernetes FOLDER_URL PROGRAM..., on a host.
install_kubernetes() {
  local name
  cd "$(mktemp -d -p /var/tmp)"
  for name in "${@:2}"; do
    fetch "$1/$name" "$1/$name.sha256"
    echo "$(<"$name.sha256")  $name" | sha256sum --check
    install "$name" /usr/local/bin/
  done
  rm -r "$PWD"
}
release=${setting[release_url]}/v$version/bin/linux/amd64

prepare() {
  local host servers=
  local containerd=${setting[containerd_url]}/v${setting[containerd_version]}
  local containerd_archive=containerd-${setting[containerd_version]}-linux-amd64.tar.gz
  local runc=${setting[runc_url]}/v${setting[runc_version]}
  local plugins=${setting[cni_plugins_url]}/v${setting[cni_plugins_version]}
  local plugins_archive=cni-plugins-linux-amd64-v${setting[cni_plugins_version]}.tgz
  for host in "${control_planes[@]}"; do servers+="  server $host ${address[$host]}:6443"$'\n'; done
  on "$1" <<SCRIPT
apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends haproxy iptables conntrack

cd "\$(mktemp -d -p /var/tmp)"
fetch $containerd/$containerd_archive{,.sha256sum}
fetch $runc/runc.{amd64,sha256sum}
fetch $plugins/$plugins_archive{,.sha256}
{ cat $containerd_archive.sha256sum $plugins_archive.sha256; grep ' runc.amd64' runc.sha256sum; } | sha256sum --check
mkdir -p /opt/cni/bin /etc/cni/net.d /etc/containerd/certs.d/{registry.k8s.io,lab.test}
tar -C /usr/local -xzf $containerd_archive
tar -C /opt/cni/bin -xzf $plugins_archive
install runc.amd64 /usr/local/sbin/runc
rm -r "\$PWD"
cd /
(install_kubernetes $release kubeadm kubelet kubectl)

echo net.ipv4.ip_forward=1 >/etc/sysctl.d/kubernetes.conf
sysctl --load /etc/sysctl.d/kubernetes.conf

cat >/etc/haproxy/haproxy.cfg <<END
listen kubernetes
  bind 127.0.0.1:16443
  timeout connect 2s
  timeout client 4h
  timeout server 4h
  option redispatch 1
  option httpchk GET /readyz
  default-server check check-ssl verify none inter 2s downinter 500ms rise 1 fall 2
$servers
END

echo '[host."${setting[registry]}"]' | tee /etc/containerd/certs.d/{registry.k8s.io,lab.test}/hosts.toml
cat >/etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "\$(kubeadm config images list --kubernetes-version v$version | grep /pause:)"
  registry.config_path = "/etc/containerd/certs.d"
  cni.bin_dir = "/opt/cni/bin" # Debian builds containerd with another default.
  restrict_oom_score_adj = true
  disable_hugetlb_controller = true
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"
  privileged_without_host_devices = true
  options.SystemdCgroup = true
END

cat >/etc/systemd/system/containerd.service <<'END'
[Service]
Type=notify
ExecStart=/usr/local/bin/containerd
Delegate=yes
KillMode=process
Restart=always
TasksMax=infinity
[Install]
WantedBy=multi-user.target
END

cat >/etc/systemd/system/kubelet.service <<'END'
[Unit]
After=containerd.service
StartLimitIntervalSec=0
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf \\
  --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \$KUBELET_KUBEADM_ARGS
Restart=always
RestartSec=10
[Install]
WantedBy=multi-user.target
END

$(pod_network "$1")
systemctl enable containerd kubelet pod-routes
systemctl restart containerd haproxy pod-routes
SCRIPT
  [[ " ${control_planes[*]} " != *" $1 "* ]] || pull_images "$1"
  adapt "$1"
}

# The script that gives a host its pod range, numbered after its address, and routes to the others'.
pod_network() {
  local host routes=
  for host in "${nodes[@]}"; do
    [[ $host == "$1" ]] || routes+="ExecStart=ip route replace 10.244.${address[$host]##*.}.0/24 via ${address[$host]}"$'\n'
  done
  cat <<SCRIPT
cat >/etc/cni/net.d/10-pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [
  {"type": "ptp", "ipMasq": true,
   "ipam": {"type": "host-local", "subnet": "10.244.${address[$1]##*.}.0/24", "routes": [{"dst": "0.0.0.0/0"}]}},
  {"type": "portmap", "capabilities": {"portMappings": true}}]}
END
cat >/etc/systemd/system/pod-routes.service <<END
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=true
$routes
[Install]
WantedBy=multi-user.target
END
SCRIPT
}

pull_images() { on "$1" "kubeadm config images pull --kubernetes-version v$version"; }

init() {
  certificate_key=$(ask "$first" "kubeadm certs certificate-key")
  on "$first" <<SCRIPT
cat >/root/kubeadm.yaml <<'END'
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
certificateKey: "$certificate_key"
$init_fields
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v$version
controlPlaneEndpoint: $endpoint
$cluster_fields
networking:
  podSubnet: 10.244.0.0/16
${setting[documents]}
END
kubeadm init --config /root/kubeadm.yaml --upload-certs $lab_flags
SCRIPT
  join_command=$(ask "$first" "kubeadm token create --print-join-command")
}

join_worker() { on "$1" "$join_command $join_flags $lab_flags"; }

# etcd takes one new member at a time.
join_control_planes() {
  local host
  for host in "${control_planes[@]:1}"; do
    on "$host" "$join_command --control-plane --certificate-key $certificate_key $lab_flags"
  done
}

bootstrap() {
  in_parallel prepare "${nodes[@]}"
  say "hosts prepared"
  init
  say "$first initialised"
  join_control_planes &
  local control_plane_joins=$!
  in_parallel join_worker "${workers[@]}" &
  wait_for $! $control_plane_joins
  say "hosts joined"
  ((${#workers[@]})) || on "$first" "kubectl taint nodes --all node-role.kubernetes.io/control-plane-"
}

add_routes() { on "$1" "$(pod_network "$1")"$'\n'"systemctl daemon-reload; systemctl restart pod-routes"; }

join() {
  in_parallel add_routes "${nodes[@]::${#nodes[@]}-1}" &
  prepare "${nodes[-1]}"
  wait_for $!
  join_command=$(ask "$first" "kubeadm token create --print-join-command")
  join_worker "${nodes[-1]}"
}

stage_upgrade() {
  on "$1" "install_kubernetes $release kubeadm"
  [[ " ${control_planes[*]} " != *" $1 "* ]] || pull_images "$1"
}

# again HOST COMMAND: until it succeeds. A new kubelet may restart its static pods, and with them the only API server.
again() { on "$1" "until $2; do ((SECONDS < 300)); sleep 1; done"; }

upgrade() {
  local host step
  in_parallel stage_upgrade "${nodes[@]}"
  say "kubeadm and images staged"
  for host in "${nodes[@]}"; do
    step=node
    [[ $host != "$first" ]] || step="apply --yes v$version"
    again "$host" "kubeadm upgrade $step $lab_flags"
    again "$first" "kubectl drain $host --ignore-daemonsets --delete-emptydir-data --timeout 5m"
    on "$host" "install_kubernetes $release kubelet kubectl; systemctl restart kubelet"
    again "$first" "kubectl wait node/$host --for 'jsonpath={.status.nodeInfo.kubeletVersion}=v$version'"
    again "$first" "kubectl uncordon $host"
    say "$host upgraded"
  done
}

source "${LAYOUT:-/dev/null}"
"$action"
again "$first" "kubectl wait --for condition=Ready --timeout 5m ${nodes[*]/#/node/}"
again "$first" "kubectl wait --for condition=Available --timeout 5m --namespace kube-system deployment/coredns"
finish
say "${#nodes[@]} nodes are Ready on $version, and CoreDNS is available"
