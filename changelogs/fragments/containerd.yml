---
breaking_changes:
  - With a ``criConfig``, containerd imports ``/etc/containerd/conf.d/*.toml``, as in Gardener. A running node gets the import at its next
    drain. Delete the files there that should stay unused.
  - An imported file that would undo a setting of ``criConfig`` is refused before any write, and so is a registry's ``tls`` on containerd 2,
    which ignores it. Move those settings to ``criConfig``.
minor_changes:
  - Units and their drop-ins are written with mode 0600, as in Gardener, also in rendered user-data. Those on a host stay until their text changes.
  - From containerd 2.1, ``bin_dir`` is written as ``bin_dirs``.
bugfixes:
  - An apply that restarts containerd is rolled back unless containerd then answers CRI requests.
  - A registry's ``tls`` settings no longer get a ``config_path`` beside them, with which containerd 1.x ran without CRI.
  - The cgroup driver reaches every runtime of runc's type, such as a default runtime ``nvidia``.
  - The name ``cri`` is taken out of ``disabled_plugins`` in a file that has a ``version`` too.
