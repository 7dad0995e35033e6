---
# The pod network of baseline.sh as a DaemonSet, so that it reaches the hosts that join later, as real ones do.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: pod-network, namespace: kube-system}
spec:
  selector:
    matchLabels: {app: pod-network}
  template:
    metadata:
      labels: {app: pod-network}
    spec:
      hostNetwork: true
      terminationGracePeriodSeconds: 0
      tolerations:
        - operator: Exists
      containers:
        - name: install
          image: lab.test/web
          imagePullPolicy: IfNotPresent
          securityContext:
            capabilities: {add: [NET_ADMIN]}
          command:
            - sh
            - -ec
            - |
              own=${ADDRESS##*.}
              for n in `seq 11 30`; do [ $n = $own ] || ip route replace 10.244.$n.0/24 via 10.77.0.$n; done
              echo "$CONFIG" | sed s/OWN/$own/ >/host/10-pods.conflist
              exec sleep 999999
          env:
            - name: ADDRESS
              valueFrom:
                fieldRef: {fieldPath: status.hostIP}
            - name: CONFIG
              value: >-
                {"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp", "ipMasq": true,
                "ipam": {"type": "host-local", "subnet": "10.244.OWN.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
          volumeMounts:
            - {name: host, mountPath: /host}
      volumes:
        - name: host
          hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}
