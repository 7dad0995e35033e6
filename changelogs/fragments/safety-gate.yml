---
breaking_changes:
  - >-
    ``slipway_nodes`` narrows every job as ``--limit`` does, and ``slipway_control_plane_only`` narrows ``configure``
    and ``patch`` and is refused by ``reset`` and ``replace``. Take both out of the inventory, and give them with ``-e``.
  - >-
    ``remove_node``, ``reset`` and ``rejoin`` erase a host only if its Node has the host's name. Where they differ by more
    than a domain, set the host's ``slipway_node_name``, or give the Node's name in ``slipway_nodes``.
  - >-
    No job erases a node or deletes a machine that holds a bound local PersistentVolume, and ``remove_node`` and ``reset``
    evict no pod that fits nowhere else. To go ahead as before, set ``slipway_abandon_local_volumes`` and
    ``slipway_evict_unschedulable_pods``. An account that does these needs to list PersistentVolumes.
  - >-
    ``bootstrap`` applies drift as ``configure`` does, with a drain where the change needs one, and not during a pause.
    Give it the consent that ``configure`` needs, such as ``slipway_evict_emptydir_pods``. In a fleet it applies an
    edit only to the clusters that go first: run ``configure`` for the later waves.
  - >-
    ``remediate`` puts back the configuration that a node last accepted, and no longer applies the inventory. Run
    ``bootstrap`` or ``configure`` once, so that every node keeps a copy.
  - >-
    A pool's machine that has no Node is no longer deleted at once. Run ``remediate``, or name it in ``slipway_nodes``
    for ``replace``.
  - >-
    A plan's hash covers the configuration that the upgrade ships, so earlier hashes no longer match. Run ``plan`` again.
  - >-
    ``upgrade`` ends as ``incomplete`` while a worker that the inventory lacks is behind. Add the worker, or narrow the
    run with ``--limit``.
  - >-
    With every host unreachable, ``slipway_kubeconfig`` alone no longer lets a job drain, fence or remove a node. Make one
    of the cluster's hosts reachable.
  - >-
    ``reset`` erases no control plane while it would leave a Ready Node behind. Add that host to the inventory or the
    run, or remove its node first.
  - >-
    ``remove_node`` refuses a node that Karpenter or Cluster API owns. Use ``replace``, or scale its owner down.
  - >-
    ``remediate`` replaces no machine of a pool that has an edit which no machine runs yet. Run ``replace`` after each
    edit to a pool.
  - >-
    An empty ``slipway_nodes`` or ``--limit`` is refused, and so is a word in ``-e`` that belongs to no variable. To mean
    the whole cluster, leave the option out. ``reset`` also refuses ``-e node=``: use ``slipway_nodes``.
minor_changes:
  - Every plan passes one safety gate, under ``--check`` too.
  - >-
    The lock is renewed for as long as the run lives, and is free within two minutes of its death. The first
    ``bootstrap`` takes one too. Whoever takes over waits for kubeadm and system updates on every host.
bugfixes:
  - "``reset`` erases no worker of another cluster, strands no machine, and drains a worker that is not Ready."
  - "``bootstrap`` does not use, and ``reset`` does not erase, a ``/var/lib/etcd`` that was there before."
  - "``reset`` and ``remove_node`` erase a custom etcd ``dataDir`` and ``certificatesDir``."
  - A job undoes only its own cordon, and not one that was renewed by hand.
  - A run that has lost its lock touches no further host, and fails.
  - A resumed run does not miss ``slipway_after_batch``, nor ``slipway_after_node`` after a rollback.
  - A drain and the rollout after it do not wait for the pods of a node that has died, or whose Node was deleted.
  - "``restore`` gives the API server the backup's ``--encryption-provider-config``, if that has changed since."
  - "``restore`` puts the backup's encryption keys back also where their folder has another name in the container."
  - "``bootstrap`` waits for kube-proxy, and so does a pool for its new machines."
  - A change after which containerd cannot start a pod is rolled back, though the Node stays Ready.
  - An Event says that an action is done only once it has worked, and another says when it has failed.
