bugfixes:
  - >-
    No job, nor the module ``osc``, removes a file that the control plane or the kubelet still names, and each restarts
    the component whose file it changes. If an earlier release changed your audit or encryption file, the API servers
    may not have read it yet. Check that the file still has every key that they ran with, and then restart them.
  - A change of encryption keys or flags that would leave stored objects unreadable is refused before any change.
  - An EncryptionConfiguration is left out of diffs, also without ``sensitive``.
  - "``upgrade`` keeps a node's own kubelet settings, and edits to CoreDNS and kube-proxy."
  - "``upgrade`` blocks on a flag that a limited or stopped ``configure`` gave only to the nodes."
  - "``upgrade`` takes a folder for kubeadm's patches only if it reproduces the running static pods."
  - "``configure`` applies a changed kubeadm patch in the run that writes it."
  - A failed switch takes a node back to the document that it last accepted, however late the harm shows.
breaking_changes:
  - >-
    ``upgrade`` no longer replaces a value in a node's ``config.yaml`` with another from the ConfigMap
    ``kubelet-config``. Roll that out first, with ``configure`` or ``kubeadm upgrade node phase kubelet-config``.
  - >-
    ``configure`` keeps a hand edit of the kubelet's ``config.yaml`` in a field that the cluster does not set. To undo
    it, take the line out, or set the field in ``slipway_kubeadm_config``.
  - "``upgrade`` refuses an encryption file that differs from the inventory. Run ``configure`` first."
