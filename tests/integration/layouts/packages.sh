# shellcheck shell=bash
# For baseline.sh: held packages, a kubeadm patch, and neither kube-proxy nor CoreDNS.
# CRI-O has no package here, so containerd stands in, under CRI-O's unit name and on a socket in its folder.
socket=unix:///run/crio/stand-in.sock
init_fields="patches: {directory: /etc/kubernetes/patches}
nodeRegistration: {criSocket: '$socket'}"
join_flags=--cri-socket=$socket

adapt() {
  on "$1" <<SCRIPT
rm /usr/local/bin/kube* /etc/systemd/system/kubelet.service
echo 'deb [trusted=yes] http://10.77.0.1/core:/stable:/v${version%.*}/deb/ ./' >/etc/apt/sources.list.d/kubernetes.list
apt-get update
apt-get install --yes kubelet kubeadm kubectl
apt-mark hold kubelet kubeadm kubectl

mkdir -p /etc/kubernetes/patches
echo 'metadata: {annotations: {patched: "yes"}}' >/etc/kubernetes/patches/kube-scheduler+merge.yaml

systemctl disable --now containerd
sed 's,bin/containerd,& --address ${socket#unix://},' /etc/systemd/system/containerd.service >/etc/systemd/system/crio.service
rm /etc/systemd/system/containerd.service /usr/local/bin/ctr
systemctl daemon-reload
systemctl enable --now crio
systemctl reenable kubelet
SCRIPT
}

finish() {
  on "$first" "kubectl -n kube-system delete {daemonset,configmap}/kube-proxy {deployment,configmap}/coredns service/kube-dns"
}
