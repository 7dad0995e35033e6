# shellcheck shell=bash disable=SC2034
# For baseline.sh: the shortest way in kubeadm's manual. It has upstream's packages, and no controlPlaneEndpoint.
endpoint=

adapt() {
  on "$1" <<SCRIPT
rm /usr/local/bin/kube* /etc/systemd/system/kubelet.service
systemctl disable --now haproxy
echo 'deb [trusted=yes] http://10.77.0.1/core:/stable:/v${version%.*}/deb/ ./' >/etc/apt/sources.list.d/kubernetes.list
apt-get update
apt-get install --yes kubelet kubeadm kubectl
systemctl reenable kubelet
SCRIPT
}
