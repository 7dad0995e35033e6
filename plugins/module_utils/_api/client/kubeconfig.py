"""Private to slipway.kube. Turns a user's kubeconfig into what a connection needs."""

from __future__ import annotations

import base64
import contextlib
import os
import re
import ssl
import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ..._base.errors import SlipwayError
from ..._system.document_files import read_documents
from ..._system.tls import Credentials, client_context

_AUTHORITY, _PAIR = "certificate-authority-data", ("client-certificate-data", "client-key-data")


class Access(NamedTuple):
    """How to talk to any API server of one cluster."""

    tls: ssl.SSLContext
    server_name: str | None = None
    authorization: Callable[[], str | None] | None = None
    proxy: str | None = None
    # For a server that is named ssh://HOST, the command that connects to it.
    tunnels: Mapping[str, Sequence[str]] | None = None


class NoSuchContext(SlipwayError):
    """The kubeconfig is sound, but not for this cluster."""


def checked_authorization(header: str) -> str:
    """Without the white space around its token, as kubectl reads a file. An HTTP library would quote a bad header."""
    scheme, _space, token = header.partition(" ")
    if not re.fullmatch(r"[!-~]+", token := token.strip().removeprefix("\ufeff")):
        raise SlipwayError(
            "The kubeconfig's token is empty, or has a space, a line break or a character outside ASCII within it. "
            "Its token, tokenFile or exec plugin must give one token and nothing else."
        )
    return f"{scheme} {token}"


def context_names(path: str) -> list[str]:
    """Empty if the file cannot be read, which `load` will explain."""
    with contextlib.suppress(SlipwayError, ValueError, KeyError, TypeError):
        [content] = read_documents(path)
        return [each["name"] for each in content["contexts"]]
    return []


def _load_plain(path: str, context: str | None) -> tuple[str, Access] | None:
    """Most kubeconfigs hold all their credentials. The library takes a second to import, in every step of a run."""
    try:
        [content] = read_documents(path)
        clusters, users, contexts = (
            {each["name"]: each[kind] for each in content[f"{kind}s"]} for kind in ("cluster", "user", "context")
        )
    except (SlipwayError, ValueError, KeyError, TypeError):
        return None
    if context and context not in contexts:
        raise NoSuchContext(f"The kubeconfig {path} has no context {context}. See slipway_kubeconfig_context.")
    with contextlib.suppress(SlipwayError, ValueError, KeyError, TypeError, AttributeError):
        chosen = contexts[context or content["current-context"]]
        cluster, user = clusters[chosen["cluster"]], users[chosen["user"]]
        if cluster.keys() - {"tls-server-name"} == {"server", _AUTHORITY} and user.keys() in ({"token"}, set(_PAIR)):
            encoded = cluster[_AUTHORITY], *(user.get(key, "") for key in _PAIR)
            tls = client_context(Credentials(*(base64.b64decode(each).decode() for each in encoded)))
            bearer = f"Bearer {user['token']}" if "token" in user else None
            # Whether a proxy applies is for the library to say.
            if not any(name.lower() in ("https_proxy", "http_proxy") for name in os.environ):
                return cluster["server"], Access(tls, cluster.get("tls-server-name"), lambda: bearer)
    return None


def load(kubeconfig: str | Mapping[str, Any] | None, context: str | None = None) -> tuple[str, Access]:
    """The kubeconfig's server, and the way in. The client library handles tokens, exec plugins and OIDC."""
    if isinstance(kubeconfig, str) and (found := _load_plain(os.path.expanduser(kubeconfig), context)):
        return found
    try:
        from kubernetes import client, config
    except ImportError as error:
        raise SlipwayError("Reading a kubeconfig needs the Python package: pip install kubernetes") from error

    settings = client.Configuration()
    # The library unpacks embedded keys into files, so they get a folder in memory that is gone in a moment.
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    source = "The kubeconfig"
    with tempfile.TemporaryDirectory(dir=memory) as folder:
        options = {"context": context, "client_configuration": settings, "persist_config": False}
        try:
            if isinstance(kubeconfig, Mapping):
                config.load_kube_config_from_dict(dict(kubeconfig), temp_file_path=folder, **options)
            else:
                path = os.path.expanduser(kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config")
                source = f"The kubeconfig {path}"
                if not any(os.path.exists(part) for part in path.split(os.pathsep)):
                    raise SlipwayError(f"{source} does not exist.")
                config.load_kube_config(path, temp_file_path=folder, **options)
            tls = _context(settings)
        except SlipwayError:
            raise
        except (config.ConfigException, OSError) as error:
            raise SlipwayError(f"{source} cannot be used: {str(error).partition(' in {')[0]}") from None
        except Exception as error:
            # Other messages may quote the file, keys included.
            mark = getattr(error, "problem_mark", None)
            where = f", line {mark.line + 1}" if mark else ""
            raise SlipwayError(f"{source} is not a valid kubeconfig ({type(error).__name__}{where}).") from None

    def authorization() -> str | None:
        return next((entry["value"] for entry in settings.auth_settings().values()), None)

    return settings.host, Access(tls, settings.tls_server_name, authorization, settings.proxy)


def _context(settings: Any) -> ssl.SSLContext:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not settings.verify_ssl:
        tls.check_hostname = False
        tls.verify_mode = ssl.CERT_NONE
    elif settings.ssl_ca_cert:
        tls.load_verify_locations(settings.ssl_ca_cert)
    else:
        tls.load_default_certs()
    if settings.cert_file:
        tls.load_cert_chain(settings.cert_file, settings.key_file)
    return tls
