---
# A pod network for one node, installed as Flannel and Calico are: by a DaemonSet that writes the CNI configuration.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: bridge, namespace: pod-network}
spec:
  selector:
    matchLabels: {app: bridge}
  template:
    metadata:
      labels: {app: bridge}
    spec:
      hostNetwork: true
      tolerations:
        - operator: Exists
      containers:
        - name: install
          image: lab.test/web
          command: [sh, -c, 'echo "$CONFIG" >/host/10-bridge.conflist && exec sleep 999999']
          env:
            - name: CONFIG
              value: >-
                {"cniVersion": "1.0.0", "name": "bridge", "plugins": [{"type": "bridge", "isDefaultGateway": true,
                "hairpinMode": true, "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}
          volumeMounts:
            - {name: host, mountPath: /host}
      volumes:
        - name: host
          hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}
---
apiVersion: v1
kind: Namespace
metadata: {name: pod-network}
