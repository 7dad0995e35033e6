"""Keys, both sides' configuration, and the multiplexed connections."""

from __future__ import annotations

from pathlib import Path

from . import paths
from .system import run, succeeds, write
from .topology import Host

USER = "lab"
KEY = paths.SSH / "key"
KNOWN_HOSTS = paths.SSH / "known_hosts"
CONFIG = paths.SSH / "config"
SOCKETS = paths.SSH / "sockets"

# Logins are cheap: no PAM, DNS or post-quantum key exchange. Every client has one address, so no penalties either.
SERVER_CONFIG = """\
HostKey /etc/ssh/ssh_host_ed25519_key
AuthorizedKeysFile /etc/ssh/authorized_keys
KexAlgorithms curve25519-sha256
PermitRootLogin no
PasswordAuthentication no
KbdInteractiveAuthentication no
UsePAM no
UseDNS no
PrintMotd no
PrintLastLog no
PerSourcePenalties no
MaxStartups 100
MaxSessions 100
SetEnv LANG=C.UTF-8
Subsystem sftp internal-sftp
"""


def _generate_key(path: Path) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", path)
    return path.with_suffix(".pub").read_text()


def set_up_client(hosts: list[Host]) -> None:
    _generate_key(KEY)
    SOCKETS.mkdir()
    aliases = "".join(f"Host {host.name}\n  HostName {host.address}\n" for host in hosts)
    write(
        CONFIG,
        f"""{aliases}Host *
  User {USER}
  IdentityFile "{KEY}"
  IdentitiesOnly yes
  IdentityAgent none
  BatchMode yes
  UserKnownHostsFile "{KNOWN_HOSTS}"
  StrictHostKeyChecking yes
  UpdateHostKeys no
  ControlMaster auto
  ControlPath "{SOCKETS}/%h"
  ControlPersist 60
  ConnectTimeout 10
  ServerAliveInterval 5
  ServerAliveCountMax 4
""",
    )


def set_up_server(host: Host, etc: Path) -> None:
    # The first value counts. `exec` logs in to a virtual host as root.
    write(etc / "ssh/sshd_config", "PermitRootLogin prohibit-password\n" * host.is_virtual + SERVER_CONFIG)
    write(etc / "ssh/authorized_keys", KEY.with_suffix(".pub").read_text())
    public = _generate_key(etc / "ssh/ssh_host_ed25519_key")
    with KNOWN_HOSTS.open("a") as known:
        known.write(f"{host.name},{host.address},{host.address6} {public}")


def forget(host: Host) -> None:
    lines = KNOWN_HOSTS.read_text().splitlines(keepends=True)
    write(KNOWN_HOSTS, "".join(line for line in lines if not line.startswith(f"{host.name},")))


def disconnect(pattern: str = "*") -> None:
    """End the multiplexed connections to the matching addresses."""
    for socket in SOCKETS.glob(pattern):
        succeeds("ssh", "-F", "/dev/null", "-S", socket, "-O", "exit", "lab")
