"""Private to slipway.kube. Reads kubeconfig files, and merges them as kubectl does."""

from __future__ import annotations

import base64
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ..._base.documents import parse_documents
from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._system.document_files import read_text

_KINDS = ("cluster", "user", "context")


class Entry(NamedTuple):
    """A cluster, a user or a context. `file` is empty if the kubeconfig was given inline."""

    name: str
    fields: Json
    file: str

    def fault(self, words: str) -> SlipwayError:
        """No value is ever quoted, since it may be a secret."""
        return SlipwayError(f"The kubeconfig{f' {self.file}' * bool(self.file)}, at {self.name}: {words}")

    def text(self, key: str) -> str:
        if not isinstance(value := self.fields.get(key) or "", str):
            raise self.fault(f"{key} must be text.")
        return value

    def texts(self, key: str) -> list[str]:
        values = self.fields.get(key) or []
        if not isinstance(values, list) or not all(isinstance(each, str) for each in values):
            raise self.fault(f"{key} must be a list of texts.")
        return values

    def flag(self, key: str) -> bool:
        if not isinstance(value := self.fields.get(key) or False, bool):
            raise self.fault(f"{key} must be true or false, without quotes.")
        return value

    def part(self, key: str) -> Entry:
        if not isinstance(value := self.fields.get(key) or {}, dict):
            raise self.fault(f"{key} must be a mapping.")
        return self._replace(fields=value)

    def path(self, key: str) -> str:
        """A relative one starts at the file that has this entry."""
        return (given := self.text(key)) and os.path.join(
            os.path.dirname(os.path.abspath(self.file or "inline")), given
        )

    def pem(self, key: str) -> str:
        """From the file that `key` names, or from its embedded twin."""
        if self.text(key) and self.text(f"{key}-data"):
            raise self.fault(f"has both {key} and {key}-data. Keep one.")
        try:
            return read_text(self.path(key)) if self.text(key) else base64.b64decode(self.text(f"{key}-data")).decode()
        except ValueError:
            raise self.fault(f"{key}-data is not PEM text in base64.") from None


@dataclass
class Merged:
    """The first file that has a name, or a current context, wins."""

    source: str
    current: str = ""
    entries: dict[tuple[str, str], Entry] = field(default_factory=dict)

    def add(self, content: Mapping[str, object], file: str) -> None:
        top = Entry("its top", dict(content), file)
        self.current = self.current or top.text("current-context")
        for kind in _KINDS:
            listed = content.get(f"{kind}s") or []
            if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
                raise top.fault(f"{kind}s must be a list of mappings.")
            names = [Entry(f"{kind}s", each, file).text("name") for each in listed]
            if len(set(names)) < len(names):
                raise top.fault(f"two {kind}s have the same name.")
            for name, each in zip(names, listed):
                self.entries.setdefault((kind, name), Entry(name, each, file).part(kind))


def read(kubeconfig: str | Mapping[str, object] | None) -> Merged:
    if isinstance(kubeconfig, Mapping):
        merged = Merged("The kubeconfig")
        merged.add(kubeconfig, "")
        return merged
    given = str(kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config")
    if "\n" in given or given.lstrip().startswith("{"):
        raise SlipwayError("The kubeconfig must be a file's path, or a mapping. This is a file's text: use from_yaml.")
    merged = Merged(f"The kubeconfig {given}")
    if not (files := existing(given)):
        raise SlipwayError(f"{merged.source} does not exist.")
    for file in files:
        merged.add(content_of(file), file)
    return merged


def existing(given: str) -> list[str]:
    """One file, or those of a list such as KUBECONFIG's."""
    parts = [given] if os.path.exists(os.path.expanduser(given)) else given.split(os.pathsep)
    return [path for path in map(os.path.expanduser, parts) if os.path.exists(path)]


def content_of(file: str) -> Json:
    """kubectl reads only a file's first document."""
    return parse_documents(text, file)[0] if (text := read_text(file)).strip() else {}
