"""Private to slipway.kube. Each reader checks one kind of value, and gives it a single form."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta, timezone
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from .._base import age_keys, schedules
from .._base.addresses import host_port
from .._base.durations import parse_duration
from .._base.errors import SlipwayError, each_of, suggestion
from .._base.json_data import Json
from .._base.schedules import time_zone
from .._base.validation import require
from .._base.versions import parse_wanted
from .._health.ladder import REPAIR_STEPS
from .._model.rotation import ROTATED
from .._nodespec.artifacts import BINARIES

Reader = Callable[[Any, str], Any]
OLDEST, NEWEST = 29, 37
_DNS_NAME = re.compile(r"(?=.{1,253}\Z)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_FLAGS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_HASH_LENGTH = 16


def as_fields(value: Any, name: str, fields: Mapping[str, tuple[Reader, Any]]) -> dict[str, Any]:
    """`fields` has each one's reader and default. A default of `...` means that it is required."""
    if not isinstance(value, Mapping):
        raise SlipwayError(f"{name} must be a mapping with {', '.join(fields)}.")
    given = {key: None if item == "" else item for key, item in value.items()}
    require(given, {key + "*" * (default is ...): object for key, (_read, default) in fields.items()}, name)
    chosen = {key: default if given.get(key) is None else given[key] for key, (_read, default) in fields.items()}
    readings = {key: partial(fields[key][0], item, f"{name}.{key}") for key, item in chosen.items() if item is not None}
    return {**chosen, **dict(zip(readings, each_of(readings.values())))}


def one_of(*choices: str) -> Reader:
    def read(value: Any, name: str) -> str:
        if value not in choices:
            words = f"{', '.join(choices[:-1])} or {choices[-1]}"
            raise SlipwayError(f"{name} must be {words}, not {value!r}.{suggestion(str(value), choices)}")
        return str(value)

    return read


def as_mapping(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise SlipwayError(f"{name} must be a mapping.")
    return {str(key): item for key, item in value.items()}


def as_text(value: Any, name: str) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int)):
        raise SlipwayError(f"{name} must be text, not {value!r}. Put it in quotes.")
    return str(value).strip()


def as_list(value: Any, name: str) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def as_words(value: Any, name: str) -> list[str]:
    return [word.strip() for item in as_list(value, name) for word in as_text(item, name).split(",") if word.strip()]


def as_flag(value: Any, name: str) -> bool:
    if str(value).strip().lower() not in _FLAGS:
        raise SlipwayError(f"{name} must be true or false, not {value!r}.")
    return _FLAGS[str(value).strip().lower()]


def as_seconds(value: Any, name: str) -> int:
    if not re.fullmatch(r"[0-9]{1,6}", str(value).strip()):
        raise SlipwayError(f"{name} must be a whole number of seconds, below a million, not {value!r}.")
    return int(value)


def as_amount(value: Any, name: str) -> int | str:
    text = str(value).strip()
    if not re.fullmatch(r"[0-9]{1,6}|([0-9]{1,2}|100)%", text):
        raise SlipwayError(f'{name} must be a count or a percentage such as "40%", not {value!r}.')
    return text if text.endswith("%") else int(text)


def _as_typed(version: object) -> object:
    """YAML makes 1.3 of 1.30, as in an AWX survey's answer. Every supported minor has two digits."""
    return f"{version:.2f}" if isinstance(version, float) and round(version, 2) == version else version


def as_kubernetes(value: Any, name: str) -> str:
    version = parse_wanted(_as_typed(value), name)
    major, minor = map(int, version.split(".")[:2])
    if major != 1 or not OLDEST <= minor <= NEWEST:
        raise SlipwayError(f"{name} is {version}, but only Kubernetes 1.{OLDEST} to 1.{NEWEST} is supported.")
    return version


def as_hash(value: object, name: str) -> str:
    """YAML makes a number of one that has only digits, and an octal one if the first is 0."""
    if isinstance(value, int) and not isinstance(value, bool) and value < 10 ** (_HASH_LENGTH - 1):
        return f"{value:0{_HASH_LENGTH}o}"
    return as_text(value, name)


def as_hashes(value: object, name: str) -> list[str]:
    return as_words([as_hash(each, name) for each in as_list(value, name)], name)


def as_planned(value: object, name: str) -> dict[str, str | None]:
    """A cluster with nothing to do has no hash."""
    given = as_mapping(value, name).items()
    return {cluster: None if each is None else as_hash(each, f"{name}.{cluster}") for cluster, each in given}


def as_patches(value: Any, name: str) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise SlipwayError(f'{name} must map each minor to a patch, as in {{"1.33": "1.33.4"}}.')
    patches = {
        parse_wanted(_as_typed(minor), f"A key of {name}"): as_kubernetes(patch, name) for minor, patch in value.items()
    }
    for minor, patch in patches.items():
        if patch.rpartition(".")[0] != minor:
            raise SlipwayError(f"{name}: {patch} is not a patch of {minor}.")
    return patches


def _as_patch(value: object, name: str) -> str:
    if (version := as_kubernetes(value, name)).count(".") < 2:
        raise SlipwayError(f'{name} is {version}. An image has one version, so give it in full, as in "{version}.3".')
    return version


def as_machine_templates(value: object, name: str) -> dict[str, dict[str, str]]:
    return {
        str(deployment): {
            _as_patch(version, f"A key of {name}.{deployment}"): as_text(template, f"{name}.{deployment}")
            for version, template in as_mapping(templates, f"{name}.{deployment}").items()
        }
        for deployment, templates in as_mapping(value, name).items()
    }


def as_max_unavailable(value: Any, name: str) -> int | str | dict[str, Any]:
    if isinstance(value, Mapping):
        return {str(pool): as_max_unavailable(as_amount(each, f"{name}.{pool}"), name) for pool, each in value.items()}
    if (amount := as_amount(value, name)) == 0:
        raise SlipwayError(f"{name} must be at least 1.")
    return amount


def as_release(value: Any, name: str) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9a-z.]+)?", value.strip()):
        raise SlipwayError(f'{name} must be a full version in quotes, such as "1.7.24", not {value!r}.')
    return value.strip().removeprefix("v")


def as_label(value: Any, name: str) -> str:
    if not _LABEL_VALUE.fullmatch(text := as_text(value, name)):
        raise SlipwayError(f"{name}: {text!r} must be at most 63 letters and digits, with -, _ or . between them.")
    return text


def as_node_name(value: Any, name: str) -> str:
    if not _DNS_NAME.fullmatch(text := as_text(value, name)):
        raise SlipwayError(
            f"{text!r} cannot be a Node's name. Set {name}, using lower-case letters, digits, - and dots."
        )
    return text


def as_url(value: Any, name: str) -> str:
    text = as_text(value, name)
    if "@" in text:
        raise SlipwayError(f"{name} holds credentials, which would reach logs. Use a mirror that needs none.")
    if not re.fullmatch(r"https?://[A-Za-z0-9\[][-A-Za-z0-9._:\[\]]*(/[-A-Za-z0-9._~%+:=/]*)?", text):
        raise SlipwayError(f"{name}: {text!r} is not an http or https URL.")
    return text.rstrip("/")


def as_mirrors(value: Any, name: str) -> dict[str, list[str]]:
    if not isinstance(value, Mapping):
        raise SlipwayError(f"{name} must map each registry, such as registry.k8s.io, to a list of URLs.")
    for registry in value:
        if not re.fullmatch(r"_default|[a-z0-9][-a-z0-9.]*(:[0-9]+)?", str(registry)):
            raise SlipwayError(f"{name}: {registry!r} is not a registry's name, such as registry.k8s.io.")
    return {str(key): [as_url(url, f"{name}[{key}]") for url in as_list(urls, name)] for key, urls in value.items()}


def as_checksums(value: Any, name: str) -> dict[str, str]:
    pins = {
        str(key): str(text).strip().lower().removeprefix("sha256:") for key, text in as_mapping(value, name).items()
    }
    for key, digest in pins.items():
        if not re.fullmatch(rf"({'|'.join(BINARIES)})-\d+\.\d+\.\d+-(amd64|arm64)", key):
            raise SlipwayError(
                f"{name}: {key!r} is not a name such as kubelet-1.34.3-amd64. It starts with one of "
                f"{', '.join(BINARIES)}."
            )
        if not re.fullmatch(r"[0-9a-f]{64}", digest):
            raise SlipwayError(f"{name}: the value of {key} is not a SHA-256 checksum of 64 hexadecimal digits.")
    return pins


def as_endpoint(value: Any, name: str) -> str:
    text = as_text(value, name).removeprefix("https://").rstrip("/")
    try:
        parts = urlsplit(f"//{text}")
        host, port = parts.hostname or "", parts.port or 6443
        if parts.netloc != text or "@" in text or not (_DNS_NAME.fullmatch(host) or ipaddress.ip_address(host)):
            raise ValueError
    except ValueError:
        raise SlipwayError(f"{name} must be a host or host:port, with an IPv6 address in brackets.") from None
    return host_port(host, port)


def as_port(value: Any, name: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,4}", text := str(value).strip()) or int(text) > 65535:
        raise SlipwayError(f"{name} must be a port from 1 to 65535, not {value!r}.")
    return int(text)


def as_networks(value: Any, name: str) -> list[str]:
    if None in as_list(value, name):
        raise SlipwayError(f"{name} has an empty entry. Fill it in, or take it out.")
    networks, faults = [], []
    for word in as_words(value, name):
        try:
            networks.append(str(ipaddress.ip_network(word)))
        except ValueError as error:
            faults.append(f"{error}.")
        faults += [f"{word!r} names an interface. Give only the address."] * ("%" in word)
    if faults:
        raise SlipwayError(f"{name}: {' '.join(faults)}")
    return networks


def as_ranges(value: Any, name: str) -> list[str]:
    networks = as_networks(value, name)
    if not networks or len({":" in network for network in networks}) != len(networks):
        raise SlipwayError(f"{name} takes one IPv4 entry, one IPv6 entry, or one of each.")
    return networks


def as_sources(value: Any, name: str) -> list[Any]:
    for item in as_list(value, name):
        if not isinstance(item, (str, Mapping, list)):
            raise SlipwayError(f"{name} takes paths and documents, not {type(item).__name__}.")
    return as_list(value, name)


def as_wave(value: Any, name: str) -> int:
    if not re.fullmatch(r"[0-9]{1,6}", str(value).strip()):
        raise SlipwayError(f"{name} must be a whole number from 0, not {value!r}.")
    return int(value)


def as_count(value: Any, name: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,3}", str(value).strip()):
        raise SlipwayError(f"{name} must be a whole number from 1 to 9999, not {value!r}.")
    return int(value)


def as_ladder(value: Any, name: str) -> list[str]:
    steps = as_words(value, name)
    steps = steps[:-1] if steps[-1:] == ["give_up"] else steps
    for repair_step in steps:
        if repair_step not in REPAIR_STEPS:
            known = f"{', '.join(REPAIR_STEPS)} and, last, give_up"
            raise SlipwayError(f"{name}: {repair_step!r} is not one of {known}.{suggestion(repair_step, REPAIR_STEPS)}")
        if steps.count(repair_step) > 1:
            raise SlipwayError(f"{name} has {repair_step} twice.")
    return steps


def as_secret(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise SlipwayError(f"{name} must be text. Put it in quotes.")
    return value


def as_proxy(value: Any, name: str) -> str:
    if not re.fullmatch(
        r"https?://([-\w.~%!$&()*+,;=:]+@)?[-\w.:\[\]]+/?", text := as_secret(value, name).strip(), re.A
    ):
        raise SlipwayError(f"{name} must be a URL such as http://proxy:3128, with any password percent-encoded.")
    return text


def as_exemptions(value: Any, name: str) -> list[str]:
    for word in (words := as_words(value, name)):
        if not re.fullmatch(r"[-\w.:/*]+", word, re.A):
            raise SlipwayError(f"{name}: {word!r} is not a host, a domain or a range.")
    return words


def as_credentials(value: Any, name: str) -> dict[str, dict[str, str]]:
    shape = f"{name} must map each server, such as registry.example.com:5000, to a username and a password, as text."
    for server, pair in value.items() if isinstance(value, Mapping) else [("", None)]:
        fields = {key: type(text) for key, text in pair.items()} if isinstance(pair, Mapping) else {}
        if fields != {"username": str, "password": str} or not re.fullmatch(r"[-\w.\[\]:]+", str(server), re.A):
            raise SlipwayError(shape)
    return {str(server): dict(pair) for server, pair in value.items()}


def as_architectures(value: Any, name: str) -> list[str]:
    if not (words := as_words(value, name)) or not set(words) <= {"amd64", "arm64"}:
        raise SlipwayError(f"{name} takes amd64, arm64 or both.")
    return words


def as_texts(value: Any, name: str) -> list[str]:
    return [as_text(item, name) for item in as_list(value, name)]


def as_confirmation(value: Any, name: str) -> bool:
    if as_flag(value, name):
        raise SlipwayError(f"{name} would call every fenced host off. Only the tasks in slipway_fence may set it.")
    return False


def as_windows(value: Any, name: str) -> list[Json]:
    return each_of(partial(_as_window, each, f"{name}[{n}]") for n, each in enumerate(as_list(value, name)))


def _as_window(value: object, name: str) -> Json:
    fields = {"schedule": _as_schedule, "duration": _as_window_length, "time_zone": _as_time_zone}
    return as_fields(value, name, {key: (read, ...) for key, read in fields.items()})


def _as_schedule(value: object, name: str) -> str:
    schedules.next_start(text := as_text(value, name), datetime(2024, 1, 1, tzinfo=timezone.utc), name)
    return text


def _as_window_length(value: object, name: str) -> str:
    if not timedelta(0) < parse_duration(text := as_text(value, name), name) <= timedelta(days=366):
        raise SlipwayError(f"{name} must be above zero, and at most a year.")
    return text


def _as_time_zone(value: object, name: str) -> str:
    time_zone(text := as_text(value, name), name)
    return text


def ignored(_value: object, _name: str) -> None:
    """For what an earlier AWX job hands on unasked."""


def as_recipients(value: Any, name: str) -> list[str]:
    texts = [as_secret(each, name) for each in as_list(value, name)]
    for text in texts:
        age_keys.keys_in(text, age_keys.PUBLIC, name)
    return texts


def as_identity(value: Any, name: str) -> str:
    age_keys.keys_in(text := as_secret(value, name), age_keys.SECRET, name)
    return text


def as_corefile(value: object, name: str) -> str:
    text = as_text(value, name).replace("\r\n", "\n").removeprefix("\ufeff")
    if "{" not in text:
        raise SlipwayError(f"{name} must be a Corefile's text. For a file, use lookup('ansible.builtin.file', PATH).")
    return f"{text.strip()}\n"


def as_rotated(value: object, name: str) -> list[str]:
    return sorted({one_of(*ROTATED)(word, name) for word in as_words(value, name)})
