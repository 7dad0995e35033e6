"""Private to slipway.kube. The configuration that the node last accepted, which is what a repair puts back."""

from __future__ import annotations

import os

from ..._base.errors import SlipwayError
from ..osc.apply import Change, opened
from ..osc.disk import Disk
from ..osc.state import Store


def exists() -> bool:
    return os.path.exists(Store(Disk("/"), "node").document_path)


def put_back() -> bool:
    """Whether the node had drifted from it."""
    with opened("/", "node") as store:
        if not (document := store.document()):
            raise SlipwayError("The node has lost its record of the configuration that it last accepted.")
        return Change(document, store).make(settle=0.7).changed
