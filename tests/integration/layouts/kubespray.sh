# shellcheck shell=bash
# For baseline.sh: what Kubespray does differently, with its programs in /opt/bin, as on Flatcar.
ssl=/etc/ssl/etcd/ssl
endpoint=${address[$first]}:6443
cluster_fields="certificatesDir: /etc/kubernetes/ssl
etcd:
  external:
    endpoints: ['https://${address[$first]}:2379']
    caFile: $ssl/etcd/ca.crt
    certFile: $ssl/apiserver-etcd-client.crt
    keyFile: $ssl/apiserver-etcd-client.key"

adapt() {
  on "$1" "mkdir -p /etc/kubernetes/ssl; ln -s ssl /etc/kubernetes/pki"
  if [[ $1 != "$first" ]]; then
    on "$1" "sed -i s/:16443/:6443/ /etc/haproxy/haproxy.cfg; systemctl restart haproxy"
    return
  fi
  on "$1" <<SCRIPT
for name in etcd-ca etcd-server apiserver-etcd-client; do
  kubeadm init phase certs \$name --cert-dir $ssl --kubernetes-version v$version || kubeadm init phase certs \$name --cert-dir $ssl
done
cd "\$(mktemp -d)"
apt-get download etcd-server
dpkg-deb --extract ./*.deb .
install usr/bin/etcd /usr/local/bin/
cat >/etc/systemd/system/etcd.service <<END
[Service]
Type=notify
ExecStart=/usr/local/bin/etcd --name etcd1 --data-dir /var/lib/etcd --client-cert-auth \
  --listen-client-urls https://${address[$1]}:2379 --advertise-client-urls https://${address[$1]}:2379 \
  --initial-advertise-peer-urls http://${address[$1]}:2380 --initial-cluster etcd1=http://${address[$1]}:2380 \
  --trusted-ca-file $ssl/etcd/ca.crt --cert-file $ssl/etcd/server.crt --key-file $ssl/etcd/server.key
[Install]
WantedBy=multi-user.target
END
systemctl enable --now etcd
SCRIPT
}

move_kubelet() {
  on "$1" <<'SCRIPT'
mkdir -p /opt/bin
mv /usr/local/bin/kube* /opt/bin/
{ cat /var/lib/kubelet/config.yaml; echo 'maxPods: 99'; } >/etc/kubernetes/kubelet-config.yaml
cat >/etc/kubernetes/kubelet.env <<'END'
KUBELET_ARGS="--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \
--config=/etc/kubernetes/kubelet-config.yaml \
--kubeconfig=/etc/kubernetes/kubelet.conf"
END
cat >/etc/systemd/system/kubelet.service <<'END'
[Service]
EnvironmentFile=-/etc/kubernetes/kubelet.env
ExecStart=/opt/bin/kubelet $KUBELET_ARGS
Restart=always
RestartSec=10s
[Install]
WantedBy=multi-user.target
END
sed -i 's,server: .*,server: https://127.0.0.1:6443,' /etc/kubernetes/kubelet.conf
systemctl daemon-reload
systemctl restart kubelet
SCRIPT
}

# Kubespray also puts the loopback address in the API server's certificate.
cluster_fields+=$'\napiServer: {certSANs: [127.0.0.1]}'

finish() {
  on "$first" <<'SCRIPT'
kubectl -n kube-system get configmap kube-proxy -o yaml | sed 's,server: .*,server: https://127.0.0.1:6443,' | kubectl replace -f -
kubectl -n kube-system rollout restart daemonset/kube-proxy
kubectl -n kube-system label deployment/coredns addonmanager.kubernetes.io/mode=Reconcile
kubectl -n kube-system get service kube-dns -o yaml | sed '0,/name: kube-dns/s//name: coredns/' >/tmp/service
kubectl -n kube-system delete service kube-dns
kubectl create -f /tmp/service
SCRIPT
  in_parallel move_kubelet "${nodes[@]}"
}
