"""One awkward document on four bare hosts: applied by `osc`, and rendered for bash, cloud-init and Ignition."""

import base64
import json
import random
import string
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from lab_client import eventually, lab, running_lab, sh
from slipway_lab.machines import CLOUD_CONFIG

APPLIED = "cp1"
HOSTS = {"bash": "w1", "cloud-init": "w2", "ignition": "w3"}
TOKEN = "abcdef.0123456789abcdef"
ODD = '/opt/osc/it\'s a "folder"/$HOME `id` 100%+ \\n é🚢'
TEXT = (
    "MIME-Version: 1.0\n## template: jinja\n{{ 6 * 7 }} {% x %}\n"
    f"$HOME `id` $(id) \\n \\c\nEOF\n\t1+1 %41 {string.punctuation} é🚢 "
)
INSTALL = "[Install]\nWantedBy=multi-user.target\n"


def file(path, data, permissions=None, **content):
    binary = isinstance(data, bytes)
    inline = {"encoding": "b64", "data": base64.b64encode(data).decode()} if binary else {"data": data}
    return {"path": path, "permissions": permissions, "content": {"inline": inline, **content}}


def daemon(pause=0):
    """Each start leaves the unit's name in /run/started."""
    return f"[Service]\nExecStartPre=sh -c 'sleep {pause}; echo \"$0\" >>/run/started' %n\nExecStart=sleep infinity\n"


# An apply waits for containerd to answer. This gives any request one frame of gRPC data.
ANSWERING = """
import os, socket
os.makedirs("/run/containerd", exist_ok=True)
server = socket.create_server("/run/containerd/containerd.sock", family=socket.AF_UNIX)
while client := server.accept()[0]:
    client.recv(4096)
    client.sendall(bytes.fromhex("000006 00 00 00000001 00 00000001 00"))
"""


def files(token):
    return [
        file("/opt/osc/cri.py", ANSWERING),
        file(f"{ODD}/text", TEXT),
        file(f"{ODD}/setuid", "#!/bin/sh\n", "04755"),
        file("/opt/osc/setgid", "x", "02750"),
        file("/opt/osc/sticky", "x", "01644"),
        file("/opt/osc/no-access", "x", "0000"),
        file("/opt/osc/empty", "", "0644"),
        file("/opt/osc/binary", random.Random(0).randbytes(600) + b"\0"),
        file("/opt/osc/crlf", "a\r\nb\r\n\r\n"),
        file("/opt/osc/compressed", TEXT * 200),
        file("/opt/osc/token", f"{TEXT}\r\n\0{token}\n\n", transmitUnencoded=True),
        file("/opt/osc/not-a-token", "<<BOOTSTRAP_TOKEN>>"),
        file("/etc/was-a-file", "new", "0640"),
        file("/etc/was-a-link", "new"),
        {**file("/opt/osc/for-another-host", "x"), "hostName": "elsewhere"},
        {"path": "/opt/osc/secret", "content": {"secretRef": {"name": "s", "dataKey": "k"}}},
        {"path": "/opt/osc/links/odd é", "content": {"symlink": {"target": f"{ODD}/text"}}},
        {"path": "/etc/was-a-folder-link", "content": {"symlink": {"target": "-nowhere"}}},
    ]


UNITS = [
    {"name": "kubelet.service", "content": daemon() + INSTALL},
    {
        "name": "containerd.service",
        "content": daemon(0.5).replace("sleep infinity", "python3 /opt/osc/cri.py") + INSTALL,
    },
    {"name": "static.service", "content": daemon()},
    {"name": "disabled.service", "content": daemon() + INSTALL, "enable": False},
    {"name": "stopped.service", "content": daemon() + INSTALL, "command": "stop"},
    {"name": "job.service", "content": daemon().replace("infinity", "0\nType=oneshot") + INSTALL},
    {"name": "sloppy\\x2dunit.service", "content": f"# {'é' * 2000}\n{daemon()}no equals sign\n{INSTALL}"},
    {"name": "each@.service", "content": daemon() + INSTALL},
    {"name": "each@on.service"},
    {"name": "each@off.service", "enable": False},
    {"name": "each@held.service", "command": "stop"},
    {"name": "vendor-on.service", "dropIns": [{"name": "a b.conf", "content": "[Service]\nEnvironment=A=$b"}]},
    {"name": "vendor-idle.service", "dropIns": [{"name": "empty.conf", "content": ""}]},
    {"name": "vendor-unwanted.service", "enable": False},
    {"name": "vendor-@unwanted.service", "enable": False},
    {"name": "absent.service", "enable": False},
    {"name": "late.service", "content": f"[Unit]\nAfter=cloud-final.service\n{daemon()}"},
]
NAMES = [unit["name"] for unit in UNITS if "@." not in unit["name"]]
CRI = {
    "cgroupDriver": "systemd",
    "containerd": {"registries": [{"upstream": "docker.io", "hosts": [{"url": "https://mirror.example"}]}]},
}
# What the image has before the document arrives.
IMAGE = f"""
echo old >/etc/was-a-file; chown lab:lab /etc/was-a-file
echo bystander >/etc/was-a-target; ln -s was-a-target /etc/was-a-link; ln -s /usr /etc/was-a-folder-link
cd /usr/lib/systemd/system
for name in on idle unwanted @; do printf '[Service]\\nExecStart=sleep infinity\\n{INSTALL}' >vendor-$name.service; done
systemctl enable --now vendor-on vendor-unwanted vendor-@unwanted
"""
# Nothing but the seed folder is ever asked, and no module touches disks, users or the network.
DESCRIBE = """
import glob, json, os, subprocess, sys
def show(name, *units):
    output = subprocess.check_output(["systemctl", "show", "-p", name, *units], text=True)
    return [line.partition("=")[2] for line in output.split()]
found = {}
for pattern in ("/opt/osc/**", "/etc/was-*", "/etc/containerd/**", "/etc/systemd/system/*.service",
                "/etc/systemd/system/vendor*.d/**"):
    for path in glob.glob(pattern, recursive=True):
        status = os.lstat(path)
        data = os.readlink(path) if os.path.islink(path) else os.path.isfile(path) and repr(open(path, "rb").read())
        found[path] = [oct(status.st_mode), status.st_uid, status.st_gid, data]
units = sys.argv[1:]
found.update(zip(units, zip(show("UnitFileState", *units), show("ActiveState", *units), strict=True), strict=True))
[pid] = show("MainPID", "vendor-on.service")
found["the drop-in took effect"] = b"A=$b" in open(f"/proc/{pid}/environ", "rb").read()
found["starts"] = sorted(open("/run/started").read().split())
print(json.dumps(found))
"""


def documents(token):
    secret = {"kind": "Secret", "metadata": {"name": "s"}, "stringData": {"k": "hunter2"}}
    return [{"spec": {"files": files(token), "units": UNITS, "criConfig": CRI}}, secret]


def put(host, path, text):
    lab("exec", host, "--", "install", "-Dm644", "/dev/stdin", path, stdin=text)


def describe(host):
    return json.loads(lab("exec", host, "--", "python3", "-", *NAMES, stdin=DESCRIBE))


def install(host, package):
    sh(host, f"apt-get update; DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends {package}")


def reboot(host):
    lab("power", "cycle", host)
    eventually(lambda: sh(host, "systemctl is-system-running", check=False) in ("running", "degraded"), timeout=60)


def assert_same_as_applied(host, *more):
    found, applied = describe(host), describe(APPLIED)
    for path in more:
        del found[path]
    assert found == applied
    started = sh(host, "cat /run/started").split()
    assert started.index("containerd.service") < started.index("kubelet.service")


@pytest.fixture(scope="module")
def user_data(tmp_path_factory):
    """Applies the document to one host, and gives its renderings with the placeholder replaced."""
    folder = tmp_path_factory.mktemp("render")
    (folder / "applied.json").write_text(json.dumps(documents(TOKEN)))
    (folder / "rendered.json").write_text(json.dumps(documents("<<BOOTSTRAP_TOKEN>>")))
    options = {"src": "rendered.json", "format": "{{ item }}", "host_name": "here", "max_bytes": 16384}
    save = {"content": "{{ item.content | b64encode }}", "dest": str(folder / "{{ item.item }}"), "mode": "0600"}
    tasks = [
        {"slipway.kube.osc": {"src": "applied.json"}, "become": True},
        {"slipway.kube.osc_render": options, "loop": list(HOSTS), "register": "rendered"},
        {"copy": save, "loop": "{{ rendered.results }}", "delegate_to": "localhost", "become": False},
    ]
    (folder / "play.yml").write_text(json.dumps([{"hosts": APPLIED, "gather_facts": False, "tasks": tasks}]))
    with running_lab(1, 3), ThreadPoolExecutor() as pool:
        put(HOSTS["cloud-init"], "/etc/cloud/cloud.cfg.d/99-lab.cfg", CLOUD_CONFIG)
        installs = [pool.submit(install, HOSTS[name], name) for name in ("cloud-init", "ignition")]
        for host in (APPLIED, *HOSTS.values()):
            sh(host, IMAGE)
        lab("run", "--", "ansible-playbook", str(folder / "play.yml"))
        for each in installs:
            each.result()
        texts = {name: base64.b64decode((folder / name).read_text()).decode() for name in HOSTS}
        placeholder = "<<BOOTSTRAP_TOKEN>>"
        yield {
            name: text.replace(placeholder, TOKEN).replace(quote(placeholder), TOKEN) for name, text in texts.items()
        }


def test_applying_sets_the_standard(user_data):
    found = describe(APPLIED)
    assert found[f"{ODD}/text"] == ["0o100600", 0, 0, repr(TEXT.encode())]
    assert found[f"{ODD}/setuid"][0] == "0o104755"
    assert found["stopped.service"] == ["enabled", "inactive"]
    assert found["static.service"] == ["static", "active"]
    assert found["vendor-unwanted.service"] == ["disabled", "inactive"]
    assert found["the drop-in took effect"]
    assert "/etc/containerd/certs.d/docker.io/hosts.toml" in found


def test_bash(user_data):
    host = HOSTS["bash"]
    put(host, "/root/user-data", user_data["bash"])
    sh(host, "umask 077; LC_ALL=C bash /root/user-data")
    assert_same_as_applied(host)


def test_cloud_init_during_a_boot(user_data):
    host, seed = HOSTS["cloud-init"], "/var/lib/cloud/seed/nocloud"
    put(host, f"{seed}/meta-data", "instance-id: one\n")
    put(host, f"{seed}/user-data", user_data["cloud-init"])
    sh(host, f"cloud-init schema --config-file {seed}/user-data")
    reboot(host)
    assert "done" in sh(host, "cloud-init status")
    assert_same_as_applied(host)


def test_cloud_init_leaves_later_changes_alone(user_data):
    host = HOSTS["cloud-init"]
    sh(host, "ln -sf was-a-target /etc/was-a-link")
    reboot(host)
    assert sh(host, "cat /etc/was-a-link") == "bystander"


def test_ignition_and_the_first_boot_after_it(user_data):
    host = HOSTS["ignition"]
    put(host, "/root/config.ign", user_data["ignition"])
    sh(host, "ignition-validate /root/config.ign")
    sh(
        host,
        """
        # Ignition insists on SELinux labels, which these hosts cannot have.
        mkdir -p /etc/selinux; echo SELINUXTYPE=none >/etc/selinux/config
        install -D /dev/null /etc/selinux/none/contexts/files/file_contexts; ln -s /usr/bin/true /usr/sbin/setfiles
        for stage in fetch-offline files; do
          IGNITION_CONFIG_FILE=/root/config.ign /usr/lib/dracut/modules.d/30ignition/ignition \\
            -platform file -stage $stage -root / -log-to-stdout
        done
        # A first boot, which enables only what Ignition asked for and prompts for nothing.
        echo 'ignore *' >/etc/systemd/system-preset/80-image.preset
        ln -sf /dev/null /usr/lib/systemd/system/systemd-firstboot.service
        echo uninitialized >/etc/machine-id
        """,
    )
    reboot(host)
    helpers = ["slipway-first-boot.service", "slipway-first-boot-modes.service"]
    assert_same_as_applied(host, *(f"/etc/systemd/system/{name}" for name in helpers))
    assert sh(host, f"systemctl is-enabled {' '.join(helpers)}", check=False).split() == ["disabled"] * 2
