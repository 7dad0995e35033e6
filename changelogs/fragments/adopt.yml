---
breaking_changes:
  - The controller needs the Python packages ``urllib3`` and, for a SOCKS proxy, ``PySocks``, and no longer ``kubernetes``. Run ``pip install -r
    requirements.txt``.
  - A kubeconfig is read as kubectl reads it. Its ``as`` now limits a job, so give that user the rights. Of several files the first wins, and a
    server at ``http://`` is sent no credentials.
  - The groups ``kube-master`` and ``kube-node`` count as ``kube_control_plane`` and ``kube_node`` where those are empty. Rename them if they
    mean something else.
  - A drain evicts a pod that has the annotation ``cluster-autoscaler.kubernetes.io/safe-to-evict`` set to ``true``, or only an ``emptyDir`` in
    memory, without further consent. Give such a pod a PodDisruptionBudget to hold it.
  - A second file for one of kubeadm's static pods blocks an upgrade, as ``ManifestCopies``. Move it out of ``/etc/kubernetes/manifests``.
minor_changes:
  - The playbook ``adopt`` takes over a running cluster that Kubespray or plain kubeadm built, and can move its etcd into static pods.
  - Consent to evictions can be given by namespace or selector, and ``slipway_wait_for_jobs`` lets Jobs finish. Cluster API's label
    ``cluster.x-k8s.io/drain`` is honoured.
  - A PodDisruptionBudget that an operator may open gets a timed attempt, and no longer blocks.
  - A plan warns of pods with local volumes, and of Jobs that an eviction would fail. Apply ``examples/rbac/reader.yml`` again, so that its
    account may list both.
  - The variables ``slipway_labels`` and ``slipway_taints`` keep labels and taints on Nodes.
  - A kubeadm file may keep a field that has a variable of its own, if the two agree. One run names all that do not.
  - Typed lists such as a ``NodeList`` are read, and a health check may share its file with its remediation template.
bugfixes:
  - A drain waits until a CSI driver has really detached the node's volumes.
  - An upgrade just after a control-plane node's removal no longer waits in vain for kube-proxy and CoreDNS.
  - A node whose containerd is not ours gets its pod network back after ``rejoin``.
  - A drain no longer evicts, without end, the successors of a pod that tolerates the cordon.
  - The kubelet and the control plane are asked at the addresses and ports that they listen on.
  - A newer kubeadm that is already installed no longer gives a false ``ManifestEdits``.
  - Kubeconfigs work with ``NO_PROXY``, proxy logins and SOCKS. An exec plugin's error is shown, and a refreshed OIDC token is saved.
  - A new worker's firewall admits the API servers before it joins.
