"""Private to slipway.kube. The commands that make crictl, etcdctl and kubectl work on a node without any option.

They come first on root's path, and run the host's own binary if it has one.
"""

from __future__ import annotations

from .._base.json_data import Json
from .._model.places import CRI_SOCKET, PKI
from .artifacts import STORE

_HEADER = "#!/bin/sh\n# Written by slipway.kube.\n"
_CRICTL = f"""\
[ -e /etc/crictl.yaml ] || export CONTAINER_RUNTIME_ENDPOINT="${{CONTAINER_RUNTIME_ENDPOINT:-{CRI_SOCKET}}}"
for program in /usr/local/bin/crictl /usr/bin/crictl {STORE}/crictl-*/bin/crictl; do
  [ -x "$program" ] && exec "$program" "$@"
done
echo "This host has no crictl. Check slipway_crictl_url, and run slipway.kube.configure. Or use: ctr -n k8s.io" >&2
exit 127
"""
_ETCDCTL = f"""\
keys={PKI}/etcd
if [ -z "$ETCDCTL_CACERT$ETCDCTL_CERT$ETCDCTL_KEY" ] && [ -r $keys/healthcheck-client.key ]; then
  set -- --cacert=$keys/ca.crt --cert=$keys/healthcheck-client.crt --key=$keys/healthcheck-client.key "$@"
fi
for program in /usr/local/bin/etcdctl /usr/bin/etcdctl; do
  [ -x "$program" ] && exec "$program" "$@"
done
# From etcd's own image, so it needs neither a download nor a running etcd.
image=$(sed -n 's/^ *image: //p' /etc/kubernetes/manifests/etcd.yaml | grep -m 1 etcd) || exit
program={STORE}/etcdctl-${{image##*:}}/bin/etcdctl
if [ ! -x "$program" ]; then
  root=$(mktemp -d) && ctr -n k8s.io images mount "$image" "$root" >/dev/null || exit
  source=$(readlink "$root/usr/local/bin/etcdctl" | grep ^/ || echo /usr/local/bin/etcdctl)
  install -D "$root$source" "$program.$$" && mv "$program.$$" "$program"
  ctr -n k8s.io images unmount --rm "$root" >/dev/null && rmdir "$root"
fi
exec "$program" "$@"
"""
_KUBECTL = """\
if [ -z "$KUBECONFIG" ] && [ ! -e "$HOME/.kube/config" ] && [ -r /etc/kubernetes/admin.conf ]; then
  export KUBECONFIG=/etc/kubernetes/admin.conf
fi
exec /usr/local/bin/kubectl "$@"
"""
_EVERYWHERE = {"/usr/local/sbin/crictl": _CRICTL}
_ON_THE_CONTROL_PLANE = {**_EVERYWHERE, "/usr/local/sbin/etcdctl": _ETCDCTL, "/usr/local/sbin/kubectl": _KUBECTL}
PATHS = tuple(_ON_THE_CONTROL_PLANE)


def document(control_plane: bool) -> Json:
    scripts = _ON_THE_CONTROL_PLANE if control_plane else _EVERYWHERE
    files = [
        {"path": path, "permissions": 0o755, "content": {"inline": {"data": _HEADER + text}}}
        for path, text in scripts.items()
    ]
    return {"spec": {"files": files}}
