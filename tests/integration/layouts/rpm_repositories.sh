#!/usr/bin/env bash
# Makes signed repositories below /srv: a distribution's, and one for each minor, laid out as pkgs.k8s.io does.
set -euo pipefail

for name in maker stranger; do
  gpg --quiet --batch --passphrase '' --quick-generate-key "$name" rsa2048 sign never
done
mkdir -p /srv
gpg --armor --export maker >/srv/key

# FOLDER NAME VERSION RELEASE ARCH [SIGNER]. Its one program prints what it is.
package() {
  local top
  top=$(mktemp -d)
  cat >"$top/spec" <<SPEC
Name: $2
Version: $3
Release: $4
Summary: $2
License: GPL
AutoReqProv: no
%description
$2
%install
install -D /dev/null %{buildroot}/usr/bin/$2
printf '#!/bin/sh\\necho $2 v$3 $4 $5\\n' >%{buildroot}/usr/bin/$2
%files
%attr(755,root,root) /usr/bin/$2
SPEC
  rpmbuild --quiet -bb --target "$5" -D "_topdir $top" -D '__os_install_post %{nil}' -D 'debug_package %{nil}' "$top/spec" >/dev/null
  [ "${6:-}" = nobody ] || rpmsign --addsign -D "_gpg_name ${6:-maker}" "$top"/RPMS/*/*.rpm >/dev/null
  mkdir -p "$1"
  cp -r "$top"/RPMS/* "$1"
}

old=/srv/core:/stable:/v1.33/rpm new=/srv/core:/stable:/v1.34/rpm
for arch in aarch64 x86_64 s390x; do
  package $old kubelet 1.33.4 1.1 $arch
  package $new kubelet 1.34.3 9.1 $arch
  package $new kubelet 1.34.3 10.1 $arch
done
package $old kubelet 1.33.5 1.1 x86_64
package $new kubelet 1.34.0 1.1 x86_64 nobody
package $new kubelet 1.34.1 1.1 x86_64 stranger
package $new kubelet 1.34.4 1.1 aarch64
for name in haproxy conntrack-tools kernel-core containerd a-library-with-a-name-so-long-that-dnf-wraps-its-line; do
  package /srv/base "$name" 1.0 1 x86_64
  package /srv/updates "$name" 1.1 1 x86_64
done
package /srv/base container-selinux 1.0 1 x86_64
for release in 55.el10 60.el10; do
  package /srv/base kernel-modules-extra 6.12.0 $release x86_64
done
for folder in $old $new /srv/base /srv/updates; do
  createrepo_c --quiet "$folder"
done

mkdir -p /etc/yum.repos.d
repository() { printf '[%s]\nname=%s\nbaseurl=file://%s\ngpgcheck=1\ngpgkey=file:///srv/key\n' "$1" "$1" "$2"; }
repository base /srv/base >/etc/yum.repos.d/base.repo
repository updates /srv/updates >/srv/updates.repo
{
  repository kubernetes $old/
  echo 'exclude=kubelet kubeadm kubectl cri-tools kubernetes-cni'
} >/etc/yum.repos.d/kubernetes.repo
