"""Private to slipway.kube. Whether API servers can read what is stored, and what the others write."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from .._base.json_data import Json

FLAG = "encryption-provider-config"
PLAIN = "identity"
_ROTATION = (
    "Take one run of slipway.kube.configure for each step: add the new key second, make it the first, rewrite the "
    "stored objects, and drop the old key."
)


class Key(NamedTuple):
    """`name` is as a stored value begins, such as aescbc:v1:key1. The secret itself is never kept."""

    name: str
    digest: str = ""


# By resource or wildcard, with its group after a dot. The first key writes. Empty without an EncryptionConfiguration.
Keys = Mapping[str, Sequence[Key]]
# By resource, how many values are stored under each key's name.
Usage = Mapping[str, Mapping[str, int]]


def keys_in(configuration: Json) -> Keys:
    found: dict[str, list[Key]] = {}
    for entry in configuration["resources"]:
        keys = [key for provider in entry["providers"] for key in _of_provider(provider)]
        for resource in entry["resources"]:
            found.setdefault(resource if "." in resource else f"{resource}.", []).extend(keys)
    return found


def _of_provider(provider: Json) -> Iterator[Key]:
    for kind, settings in provider.items():
        if kind == PLAIN:
            yield Key(PLAIN)
        elif kind == "kms":
            yield Key(f"kms:{settings.get('apiVersion') or 'v1'}:{settings['name'].partition(':')[0]}")
        else:
            for key in settings["keys"]:
                digest = hashlib.sha256("".join(key["secret"].split()).encode()).hexdigest()[:16]
                yield Key(f"{kind}:v1:{key['name'].partition(':')[0]}", digest)


def keys_for(keys: Keys, resource: str) -> Sequence[Key]:
    rules = (resource, f"*.{resource.partition('.')[2]}", "*.*")
    return next((keys[rule] for rule in rules if keys.get(rule)), [Key(PLAIN)])


def _words(key: str) -> str:
    return "no encryption (identity)" if key == PLAIN else f"the key {key}"


def unreadable(usage: Usage, earlier: Sequence[Keys], new: Keys) -> Iterator[str]:
    """A value names only its key, so the secret behind that name must be as in one of the `earlier` configurations."""
    for resource, counts in sorted(usage.items()):
        for name, count in sorted(counts.items()):
            # Two keys of one name are tried in turn, so either may be in use.
            has, *had = ({key for key in keys_for(keys, resource) if key.name == name} for keys in (new, *earlier))
            if not has or (any(had) and not any(each and each <= has for each in had)):
                yield (
                    f"{count} {resource.rstrip('.')} are stored with {_words(name)}, which the API server "
                    f"{'would have with another secret' if has else 'would no longer accept'}, so they could not be "
                    f"read. Keep it until they are rewritten. {_ROTATION}"
                )


def misread(writer: Keys, reader: Keys) -> list[tuple[str, str]]:
    """The resources that one API server writes so that another cannot read them, each with the key's name."""
    written = ((resource, keys_for(writer, resource)[0]) for resource in sorted({*writer, *reader}))
    return [(resource, key.name) for resource, key in written if key not in keys_for(reader, resource)]


def out_of_step(resource: str, name: str) -> str:
    return (
        f"One API server would write {resource.rstrip('.')} with {_words(name)} while another cannot read that. "
        f"{_ROTATION} Without encryption so far, the old key is `identity`."
    )


def loses_a_key(old: Keys, new: Keys) -> bool:
    return any(not {*keys_for(old, resource)} <= {*keys_for(new, resource)} for resource in {*old, *new})


def needs_the_others(old: Keys, new: Keys) -> bool:
    """Only to read with one more key is safe whatever the other API servers do."""
    return loses_a_key(old, new) or any(keys_for(old, each)[0] != keys_for(new, each)[0] for each in {*old, *new})


def with_key(
    configuration: Json, key: Mapping[str, str], place: Literal["last", "first", "alone"], everywhere: bool
) -> Json:
    """A resource that is stored in plain stays so, unless the key is for `everywhere`."""

    def providers(entry: Json) -> list[Json]:
        if PLAIN in entry["providers"][0] and not everywhere:
            return list(entry["providers"])
        kind = next((name for name in entry["providers"][0] if name != PLAIN), "secretbox")
        new = {kind: {"keys": [dict(key)]}}
        others = [each for each in entry["providers"] if each != new]
        return {"last": [*others, new], "first": [new, *others], "alone": [new]}[place]

    return {
        **configuration,
        "resources": [{**entry, "providers": providers(entry)} for entry in configuration["resources"]],
    }
