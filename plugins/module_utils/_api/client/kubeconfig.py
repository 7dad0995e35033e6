"""Private to slipway.kube. Turns a user's kubeconfig into what a connection needs, as kubectl would."""

from __future__ import annotations

import contextlib
import ssl
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from ..._base.errors import SlipwayError
from ..._system.tls import load_pair
from . import kubeconfig_files, proxies
from .exec_plugin import ExecPlugin
from .kubeconfig_files import Entry
from .login import Fixed, Login, TokenFile, basic, bearer
from .oidc import Oidc


class Access(NamedTuple):
    """How to talk to any API server of one cluster."""

    tls: ssl.SSLContext
    server_name: str | None = None
    login: Login = Login()
    # The headers that make a request another user's.
    impersonation: Sequence[tuple[str, str]] = ()
    # From a server's URL to its proxy's, which is empty for none.
    proxy_for: Callable[[str], str] = lambda _server: ""
    # For a server that is named ssh://HOST, the command that connects to it.
    tunnels: Mapping[str, Sequence[str]] | None = None


class NoSuchContext(SlipwayError):
    """The kubeconfig is sound, but not for this cluster."""


def context_names(path: str) -> list[str]:
    """Empty if the file cannot be read, which `load` will explain."""
    with contextlib.suppress(SlipwayError):
        return [name for kind, name in kubeconfig_files.read(path).entries if kind == "context"]
    return []


def load(kubeconfig: str | Mapping[str, object] | None, context: str | None = None) -> tuple[str, Access]:
    """The kubeconfig's server, and the way in."""
    cluster, user = _chosen(kubeconfig_files.read(kubeconfig), context)
    server, proxy = _server(cluster), cluster.text("proxy-url")
    impersonation = _impersonation(user)
    if server.startswith("http://"):
        # No credentials go out in the clear.
        user = user._replace(fields={})
    tls = _tls(cluster, user)
    proxy_for = (lambda _server: proxy) if proxy else proxies.from_environment
    return server, Access(
        tls, cluster.text("tls-server-name") or None, _login(user, cluster, tls), impersonation, proxy_for
    )


def _chosen(merged: kubeconfig_files.Merged, context: str | None) -> tuple[Entry, Entry]:
    if not (name := context or merged.current):
        raise SlipwayError(f"{merged.source} has no current-context. Set one, or name the context to use.")
    if not (chosen := merged.entries.get(("context", name))):
        kind = NoSuchContext if context else SlipwayError
        raise kind(f"{merged.source} has no context {name}. See slipway_kubeconfig_context.")
    for part in ("cluster", "user") if chosen.text("user") else ("cluster",):
        if (part, chosen.text(part)) not in merged.entries:
            raise chosen.fault(f"there is no {part} {chosen.text(part)!r}.")
    nobody = Entry(name, {}, chosen.file)
    return merged.entries["cluster", chosen.text("cluster")], merged.entries.get(("user", chosen.text("user")), nobody)


def _server(cluster: Entry) -> str:
    server = given if "://" in (given := cluster.text("server")) else f"http://{given}"
    with contextlib.suppress(ValueError):
        if (parts := urlsplit(server)).scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return server
    raise cluster.fault("server must be a URL such as https://api.example.com:6443.")


def _tls(cluster: Entry, user: Entry) -> ssl.SSLContext:
    tls, authority = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), cluster.pem("certificate-authority")
    if cluster.flag("insecure-skip-tls-verify"):
        if authority:
            raise cluster.fault("has both a CA and insecure-skip-tls-verify. Keep one.")
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    elif authority:
        try:
            # The library takes only ASCII, which a comment between the certificates need not be.
            tls.load_verify_locations(cadata=authority.encode("ascii", "ignore").decode())
        except ssl.SSLError:
            raise cluster.fault("its CA is no certificate in PEM form.") from None
    else:
        tls.load_default_certs()
    if certificate := user.pem("client-certificate"):
        load_pair(tls, certificate, user.pem("client-key"))
    return tls


def _login(user: Entry, cluster: Entry, tls: ssl.SSLContext) -> Login:
    provider, has_token = user.part("auth-provider"), bool(user.text("token") or user.text("tokenFile"))
    if (has_token and user.text("username")) or (provider.fields and user.fields.get("exec")):
        raise user.fault("has two ways to log in. Keep one.")
    if user.text("tokenFile") and (not user.text("token") or kubeconfig_files.existing(user.path("tokenFile"))):
        return TokenFile(user.path("tokenFile"))
    if has_token:
        return Fixed(bearer(user.text("token")))
    if user.text("username"):
        return Fixed(basic(user.text("username"), user.text("password")))
    if provider.fields:
        if provider.text("name") != "oidc":
            raise user.fault(f"kubectl has no auth-provider {provider.text('name')} any more. Use its exec plugin.")
        return Oidc(user)
    if user.fields.get("exec") and not user.pem("client-certificate"):
        return ExecPlugin(user.part("exec"), cluster, tls)
    return Login()


def _impersonation(user: Entry) -> list[tuple[str, str]]:
    extra = user.part("as-user-extra")
    headers = [
        *(
            (f"Impersonate-{name}", user.text(key))
            for name, key in (("User", "as"), ("Uid", "as-uid"))
            if user.text(key)
        ),
        *(("Impersonate-Group", group) for group in user.texts("as-groups")),
        *((f"Impersonate-Extra-{quote(str(key), safe='')}", each) for key in extra.fields for each in extra.texts(key)),
    ]
    if headers and not user.text("as"):
        raise user.fault("as-groups, as-uid and as-user-extra need a user in `as`.")
    if not all(value.isprintable() for _name, value in headers):
        raise user.fault("a name to impersonate has a line break.")
    # The HTTP library writes Latin-1, and the server reads UTF-8.
    return [(name, value.encode().decode("latin-1")) for name, value in headers]
