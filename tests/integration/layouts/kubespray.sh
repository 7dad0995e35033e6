# shellcheck shell=bash
# For baseline.sh: what Kubespray 2.30 leaves on its hosts, with its programs in /opt/bin, as on Flatcar.
ssl=/etc/ssl/etcd/ssl
endpoint=${address[$first]}:6443
clients= peers= upstream= names="DNS:localhost,IP:127.0.0.1"
for index in "${!control_planes[@]}"; do
  ip=${address[${control_planes[index]}]}
  clients+="'https://$ip:2379', " peers+="etcd$((index + 1))=https://$ip:2380," names+=",IP:$ip"
  upstream+="    server $ip:6443;"$'\n'
done
everywhere="{name: bind-address, value: '::'}"
scheduler=/etc/kubernetes/kubescheduler-config.yaml
cluster_fields="certificatesDir: /etc/kubernetes/ssl
clusterName: cluster.local
apiServer:
  certSANs: [localhost, 127.0.0.1, '::1']
  extraArgs: [$everywhere, {name: anonymous-auth, value: 'True'}]
controllerManager:
  extraArgs: [$everywhere]
scheduler:
  extraArgs: [$everywhere, {name: config, value: $scheduler}]
  extraVolumes: [{name: kubescheduler-config, hostPath: $scheduler, mountPath: $scheduler, readOnly: true}]
etcd:
  external:
    endpoints: [$clients]
    caFile: $ssl/ca.pem
    certFile: $ssl/node-$first.pem
    keyFile: $ssl/node-$first-key.pem"

# Every member's host has all of them, as a tar file in base64.
certificates=$(
  cd "$(mktemp -d)"
  new=(openssl req -x509 -newkey rsa:2048 -nodes -days 3650)
  "${new[@]}" -subj /CN=etcd-ca -keyout ca-key.pem -out ca.pem 2>/dev/null
  for name in "${control_planes[@]/#/member-}" "${control_planes[@]/#/node-}"; do
    "${new[@]}" -subj "/CN=etcd-$name" -keyout "$name-key.pem" -out "$name.pem" -CA ca.pem -CAkey ca-key.pem \
      -addext basicConstraints=CA:FALSE -addext "subjectAltName=$names" 2>/dev/null
  done
  tar --owner 0 --group 0 -cz ./*.pem | base64 -w0
  rm -r "$PWD"
)

adapt() {
  on "$1" "mkdir -p /etc/kubernetes/ssl; ln -s /etc/kubernetes/ssl /etc/kubernetes/pki; systemctl disable --now haproxy"
  [[ " ${control_planes[*]} " == *" $1 "* ]] || return 0
  local own=https://${address[$1]} name
  name=$(grep -o "etcd[0-9]*=$own:" <<<"$peers")
  on "$1" <<SCRIPT
mkdir -p $ssl
base64 -d <<<$certificates | tar -C $ssl -xz
cd "\$(mktemp -d)"
apt-get download etcd-server
dpkg-deb --extract ./*.deb .
install usr/bin/etcd /usr/local/bin/
cat >$scheduler <<END
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: /etc/kubernetes/scheduler.conf}
END
cat >/etc/etcd.env <<END
ETCD_NAME=${name%%=*}
ETCD_DATA_DIR=/var/lib/etcd
ETCD_ADVERTISE_CLIENT_URLS=$own:2379
ETCD_LISTEN_CLIENT_URLS=$own:2379,https://127.0.0.1:2379
ETCD_INITIAL_ADVERTISE_PEER_URLS=$own:2380
ETCD_LISTEN_PEER_URLS=$own:2380
ETCD_INITIAL_CLUSTER=${peers%,}
ETCD_ELECTION_TIMEOUT=5000
ETCD_HEARTBEAT_INTERVAL=250
ETCD_AUTO_COMPACTION_RETENTION=8
END
for kind in ETCD ETCD_PEER; do
  echo \${kind}_{TRUSTED_CA_FILE=$ssl/ca.pem,{CERT_FILE=$ssl/member-$1,KEY_FILE=$ssl/member-$1-key}.pem,CLIENT_CERT_AUTH=true}
done | tr ' ' '\n' >>/etc/etcd.env
cat >/etc/systemd/system/etcd.service <<END
[Service]
Type=notify
EnvironmentFile=/etc/etcd.env
ExecStart=/usr/local/bin/etcd
Restart=always
TimeoutStartSec=300
[Install]
WantedBy=multi-user.target
END
systemctl enable --now etcd
SCRIPT
}

add_proxy() {
  on "$1" <<SCRIPT
mkdir -p /etc/nginx /etc/kubernetes/manifests /etc/containerd/certs.d/docker.io
cp /etc/containerd/certs.d/{lab.test,docker.io}/hosts.toml
cat >/etc/nginx/nginx.conf <<END
events {}
stream {
  upstream kube_apiserver {
    least_conn;
$upstream    }
  server {
    listen 127.0.0.1:6443;
    proxy_pass kube_apiserver;
    proxy_connect_timeout 1s;
  }
}
END
cat >/etc/kubernetes/manifests/nginx-proxy.yml <<END
apiVersion: v1
kind: Pod
metadata: {name: nginx-proxy, namespace: kube-system}
spec:
  hostNetwork: true
  containers:
    - name: nginx-proxy
      image: docker.io/library/nginx:1.28.0-alpine
      volumeMounts: [{name: etc-nginx, mountPath: /etc/nginx, readOnly: true}]
  volumes: [{name: etc-nginx, hostPath: {path: /etc/nginx}}]
END
until (: </dev/tcp/127.0.0.1/6443); do ((SECONDS < 120)); sleep 1; done
sed -i 's,server: .*,server: https://localhost:6443,' /etc/kubernetes/kubelet.conf
SCRIPT
}

use_own_api_server() { on "$1" "sed -i 's,server: .*,server: https://127.0.0.1:6443,' /etc/kubernetes/{admin,kubelet}.conf"; }

move_kubelet() {
  on "$1" <<SCRIPT
mkdir -p /opt/bin
mv /usr/local/bin/kube* /opt/bin/
{
  grep -vE ': (0s|\{\})\$|^  webhook:\$|^    enabled: true' /var/lib/kubelet/config.yaml
  printf '%s\n' 'maxPods: 99' 'address: "${address[$1]}"' 'readOnlyPort: 0' 'protectKernelDefaults: True'
} >/etc/kubernetes/kubelet-config.yaml
cat >/etc/kubernetes/kubelet.env <<'END'
KUBELET_ADDRESS="--node-ip=${address[$1]}"
KUBELET_ARGS="--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \\
--config=/etc/kubernetes/kubelet-config.yaml \\
--kubeconfig=/etc/kubernetes/kubelet.conf \\
 "
END
cat >/etc/systemd/system/kubelet.service <<'END'
[Service]
EnvironmentFile=-/etc/kubernetes/kubelet.env
ExecStart=/opt/bin/kubelet \\
    \$KUBELET_ADDRESS \\
    \$KUBELET_ARGS
Restart=always
RestartSec=10s
[Install]
WantedBy=multi-user.target
END
systemctl daemon-reload
systemctl restart kubelet
SCRIPT
}

finish() {
  in_parallel add_proxy "${workers[@]}"
  in_parallel use_own_api_server "${control_planes[@]}"
  on "$first" <<'SCRIPT'
edit() { kubectl -n kube-system get configmap "$1" -o yaml | sed "$2" | kubectl replace -f -; }
edit kube-proxy 's,server: .*,server: https://127.0.0.1:6443,'
edit kubeadm-config 's/^    dns: {}/    dns: {disabled: true}/'
kubectl -n kube-system rollout restart daemonset/kube-proxy
kubectl -n kube-system label deployment/coredns addonmanager.kubernetes.io/mode=Reconcile
kubectl -n kube-system get service kube-dns -o yaml | sed '0,/name: kube-dns/s//name: coredns/' >/tmp/service
kubectl -n kube-system delete service kube-dns
kubectl create -f /tmp/service
SCRIPT
  in_parallel move_kubelet "${nodes[@]}"
}
