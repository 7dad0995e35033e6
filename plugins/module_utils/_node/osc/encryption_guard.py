"""Private to slipway.kube. Refuses files or flags with which this host's API server could not read what is stored."""

from __future__ import annotations

import contextlib
import json

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._kube import encryption
from ..._kube.encryption import Key, Keys
from ..._system.commands import run
from ..control_plane import control_plane, stored_keys
from ..observe import installation
from .named_files import View, flagged

SERVER = "kube-apiserver"
_TO_JSON = ["patch", "--local", "--filename=-", "--type=merge", "--patch={}", "--output=json"]


def file_in(view: View) -> str | None:
    return flagged(view, SERVER, encryption.FLAG)


def keys_in(view: View) -> Keys | None:
    """None if the file is missing, or is no EncryptionConfiguration."""
    if not (path := file_in(view)):
        return {}
    # No error is passed on, since it could quote a key.
    with contextlib.suppress(SlipwayError, ValueError, LookupError, TypeError, AttributeError):
        return encryption.keys_in(parse(view.text(path)))
    return None


def parse(text: str) -> Json:
    """A host's Python reads no YAML."""
    with contextlib.suppress(ValueError):
        return json.loads(text)
    converted = run([installation.path_of("kubectl") or "kubectl", *_TO_JSON], stdin=text, check=False)
    return json.loads(converted.stdout)


def _content(view: View) -> str | None:
    return view.text(path) if (path := file_in(view)) else None


def _usage(*configurations: Keys) -> encryption.Usage:
    def matters(resource: str) -> bool:
        return resource == "secrets." or any(
            list(encryption.keys_for(keys, resource)) != [Key(encryption.PLAIN)] for keys in configurations
        )

    return stored_keys.usage(matters)


def problems(now: View, then: View, accepted: View | None = None) -> list[str]:
    """Before the API server restarts. `accepted` has the files of the last apply, which a hand may have changed."""
    same, new = _content(now) == _content(then), keys_in(then)
    if same and not new:
        return []
    if new is None:
        return [
            f"{file_in(then)}: the API server's --{encryption.FLAG} names it, but it is missing or kubectl does not "
            "read it as an EncryptionConfiguration, with resources, providers and keys. Correct the file."
        ]
    # Unless the API server works with the file as it is, either may be the one that it last wrote with.
    views = [now] if not accepted or _is_in_use(now) else [accepted, now]
    earlier = [keys for keys in map(keys_in, views) if keys is not None]
    try:
        usage, several = _usage(new, *earlier), stored_keys.has_several_api_servers()
    except SlipwayError as error:
        if same or not earlier or not all(encryption.needs_the_others(old, new) for old in earlier):
            return []
        return [f"The encryption keys cannot change while it is unknown which are in use. Repair etcd first: {error}"]
    if found := list(encryption.unreadable(usage, earlier, new)):
        return found
    if same or not several or not earlier:
        return []
    # The others are taken to be as this one was. A key that is in use already is one that this server only lacked.
    used = {name for counts in usage.values() for name in counts}
    clashes = [
        [*(each for each in encryption.misread(new, old) if each[1] not in used), *encryption.misread(old, new)]
        for old in earlier
    ]
    return [encryption.out_of_step(*clashes[0][0])] if all(clashes) else []


def _is_in_use(now: View) -> bool:
    path = file_in(now)
    return not path or (control_plane.has_started_since(SERVER, path) and not control_plane.ask(SERVER)["error"])


def bars_going_back(now: View, old: View) -> str | None:
    """However briefly the API server ran, it may have stored something with a new key."""
    if _content(now) != _content(old) and (new := keys_in(now)) is not None and (keys := keys_in(old)) is not None:
        with contextlib.suppress(SlipwayError):
            if any(encryption.unreadable(_usage(new, keys), [keys], keys)):
                return "The new files stay, since something is already stored with a key that the old ones lack."
    return None
