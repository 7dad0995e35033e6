"""Private to slipway.kube. Turns a user's kubeconfig into what a connection needs."""

from __future__ import annotations

import os
import ssl
import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from .._decide.errors import SlipwayError


class Access(NamedTuple):
    """How to talk to any API server of one cluster."""

    tls: ssl.SSLContext
    server_name: str | None = None
    authorization: Callable[[], str | None] | None = None
    proxy: str | None = None
    # For a server that is named ssh://HOST, the command that connects to it.
    tunnels: Mapping[str, Sequence[str]] | None = None


def load(kubeconfig: str | Mapping[str, Any] | None, context: str | None = None) -> tuple[str, Access]:
    """The kubeconfig's server, and the way in. The client library handles tokens, exec plugins and OIDC."""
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
            raise SlipwayError(f"{source} is not a valid kubeconfig ({type(error).__name__}).") from None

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
