"""The hosts' package code under real dnf 4, dnf 5 and apt. It needs no lab."""

import subprocess
from pathlib import Path

import pytest
from package_host import PackageHost, Refusal

pytestmark = pytest.mark.long
LONG_NAME = "a-library-with-a-name-so-long-that-dnf-wraps-its-line"
AS_RHEL = """
rm /usr/bin/apt-get /usr/bin/dpkg-query
ln -s /usr/bin/{0} /usr/local/bin/dnf
ln -s /bin/true /usr/local/bin/systemctl
# Debian turns this plugin on, and the RHEL family does not install it.
rm /etc/dnf/plugins/local.conf /usr/lib/python3/dist-packages/dnf-plugins/local.py
mkdir -p /etc/dnf/vars /etc/rpm /stage/bin
echo 10 >/etc/dnf/vars/releasever
echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros
# As on the RHEL family, where only dnf asks for a signature.
echo '%_pkgverify_level digest' >>/etc/rpm/macros
rpm --install /srv/core:/stable:/v1.33/rpm/x86_64/kubelet-1.33.4-*
"""


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    PackageHost(folder).sh("bash -s", (Path(__file__).parent / "layouts/rpm_repositories.sh").read_text())
    return folder / "upper"


@pytest.fixture(params=["dnf-3", "dnf5"], ids=["dnf4", "dnf5"])
def host(request, published, tmp_path):
    subprocess.run(["cp", "-a", published, tmp_path], check=True)
    (made := PackageHost(tmp_path)).sh(AS_RHEL.format(request.param))
    return made


def staged(host, version):
    host.call(f"package_releases.fetch('kubelet', '{version}', '/stage')")
    return host.sh("sh /stage/bin/kubelet")


def install(host, series):
    host.call(f"package_releases.install({{'kubelet': '/stage/package.rpm'}}, '{series}')")
    return host.sh("kubelet")


def test_a_release_counts_only_if_it_is_built_for_this_host(host):
    assert host.call("package_releases.offered('1.34')") == ["1.34.0", "1.34.1", "1.34.3"]


@pytest.mark.parametrize("version", ["1.34.0", "1.34.1"], ids=["unsigned", "by a stranger"])
def test_a_package_without_the_repositorys_signature_is_never_unpacked(host, version):
    with pytest.raises(Refusal, match=r"(?i)sign|key"):
        staged(host, version)
    assert host.sh("find /stage -type f") == ""
    host.sh("sed -i s/gpgcheck=1/gpgcheck=0/ /etc/yum.repos.d/kubernetes.repo")
    assert version in staged(host, version)


def test_the_newest_build_for_this_host_is_installed_and_taken_back_under_a_lock(host):
    host.sh("dnf -qy --setopt=disable_excludes=all,* versionlock add kubelet")
    assert staged(host, "1.33.4") == "kubelet v1.33.4 1.1 x86_64"
    host.sh("cp /stage/package.rpm /old.rpm")
    assert staged(host, "1.34.3") == "kubelet v1.34.3 10.1 x86_64"
    assert "v1.33.4" in host.sh("kubelet")
    assert install(host, "1.34") == "kubelet v1.34.3 10.1 x86_64"
    assert "/v1.34/" in host.sh("cat /etc/yum.repos.d/kubernetes.repo")
    locks = host.sh("dnf -q versionlock list")
    assert "1.34.3" in locks
    assert "1.33.4" not in locks
    host.sh("cp /old.rpm /stage/package.rpm")
    assert install(host, "1.33") == "kubelet v1.33.4 1.1 x86_64"


def test_what_was_installed_is_removed_again(host):
    host.call("packages.install(['haproxy', 'conntrack'])")
    assert host.call("packages.read_ledger()['packages']") == ["conntrack-tools", "haproxy"]
    assert host.call("packages.uninstall()") == []
    assert host.sh("rpm -qa --queryformat '%{NAME}\\n' | grep -v gpg-pubkey") == "kubelet"


def test_an_update_leaves_the_runtime_and_the_kubelet(host):
    host.sh(f"dnf -qy install haproxy containerd {LONG_NAME}; cp /srv/updates.repo /etc/yum.repos.d")
    host.sh("sed -i /^exclude/d /etc/yum.repos.d/kubernetes.repo")
    held = {"containerd": "1.1-1", "kubelet": "1.33.5-1.1"}
    assert host.call("package_updates.pending(True)") == [[LONG_NAME, "haproxy"], held]
    host.call("run(package_updates.command()).returncode")
    assert host.sh("haproxy; containerd; kubelet").split()[1::4] == ["v1.1", "v1.0", "v1.33.4"]
    assert host.call("package_updates.pending(False)") == [[], held]


def test_a_repository_that_is_down_does_not_pass_for_one_without_updates(host):
    host.sh("sed 's,/srv/updates,/srv/gone\\nskip_if_unavailable=1,' /srv/updates.repo >/etc/yum.repos.d/gone.repo")
    with pytest.raises(Refusal, match="updates"):
        host.call("package_updates.pending(False)")


HOLD = """
python3 -c 'import fcntl, time; fcntl.lockf(f := open("{}", "w"), fcntl.LOCK_EX); open("/held", "w"); time.sleep(5)' &
until [ -e /held ]; do sleep 0.1; done; rm /held
"""
APT_REPOSITORY = """
rm -f /etc/apt/sources.list /etc/apt/sources.list.d/*
mkdir -p /p/DEBIAN /p/usr/bin /stage/bin {folder}; cd {folder}
printf '%s\\n' 'Package: kubelet' 'Version: 1.34.3-1.1' 'Architecture: all' 'Description: a' >/p/DEBIAN/control
echo 'echo v1.34.3' >/p/usr/bin/kubelet; dpkg-deb --build /p .
gpg() {{ command gpg --quiet --batch --passphrase '' --faked-system-time 20240101T000000 "$@"; }}
gpg --quick-generate-key maker rsa2048 sign {lasts}; gpg --export >/etc/apt/keyrings/kubernetes.gpg
# Its maker has since extended the key, and goes on signing with it.
gpg --faked-system-time 20240101T120000 --quick-set-expire $(gpg -K --with-colons | grep ^fpr | cut -d: -f10) never
apt-ftparchive packages . >Packages
apt-ftparchive release . | command gpg --clearsign >/InRelease; mv /InRelease .
echo 'deb [signed-by=/etc/apt/keyrings/kubernetes.gpg] file:{folder}/ /' >/etc/apt/sources.list
"""
FOLDER = "/srv/core:/stable:/v1.34/deb"


def test_rpm_waits_for_its_lock(host):
    host.call("packages.install(['haproxy'])")
    assert host.call("packages.uninstall()", before=HOLD.format("/var/lib/rpm/.rpm.lock")) == []


@pytest.mark.parametrize("lock", ["/var/lib/apt/lists/lock", "/var/cache/apt/archives/lock", "/var/lib/dpkg/lock"])
def test_apt_waits_for_each_of_its_locks(tmp_path, lock):
    (debian := PackageHost(tmp_path)).sh(APT_REPOSITORY.format(folder=FOLDER, lasts="never"))
    debian.call("packages.install(['kubelet'])", before=HOLD.format(lock))
    assert debian.call("packages.uninstall()", before=HOLD.format(lock)) == []
    debian.call("package_releases.fetch('kubelet', '1.34.3', '/stage')")
    assert debian.sh("sh /stage/bin/kubelet") == "v1.34.3"


@pytest.mark.parametrize("call", ["package_releases.offered('1.34')", "package_updates.pending(False)"])
def test_an_expired_key_gets_its_cause_and_cure(tmp_path, call):
    (debian := PackageHost(tmp_path)).sh(APT_REPOSITORY.format(folder=FOLDER, lasts="1d"))
    with pytest.raises(Refusal, match=f"signs file:{FOLDER} has expired. Fetch Release.key"):
        debian.call(call)


def test_el10_gets_the_modules_of_the_kernel_that_runs_and_selinux_its_policy(host):
    for release, module in (("9", "a"), ("55", "a"), ("70", "br_netfilter")):
        folder = f"/lib/modules/6.12.0-{release}.el10.x86_64"
        host.sh(f"mkdir -p {folder}; echo kernel/net/{module}.ko.xz: >{folder}/modules.dep")
    host.sh("mkdir -p /sys/fs/selinux; printf 1 >/sys/fs/selinux/enforce")
    on_55 = "setattr(os, 'uname', lambda: os.uname_result(['', '', '6.12.0-55.el10.x86_64', '', 'x86_64']))"
    assert host.call(f"{on_55} or packages.provide(['sh'], None)")
    installed = host.sh("rpm -q container-selinux kernel-modules-extra").split()
    assert installed == ["container-selinux-1.0-1.x86_64", "kernel-modules-extra-6.12.0-55.el10.x86_64"]


def test_the_runtime_is_updated_by_itself(host):
    host.sh("dnf -qy install containerd haproxy; cp /srv/updates.repo /etc/yum.repos.d")
    assert host.call("runtime_packages.pending()") == {"containerd": "1.1-1"}
    host.call("runtime_packages.install(['containerd'])")
    assert [line.split()[1] for line in host.sh("containerd; haproxy").splitlines()] == ["v1.1", "v1.0"]
