"""Has mypy refuse a misspelt key in a TypedDict's `get`, as it does between brackets."""

from __future__ import annotations

from collections.abc import Callable

from mypy.nodes import StrExpr
from mypy.plugin import MethodContext, Plugin
from mypy.plugins.default import DefaultPlugin
from mypy.types import Type, TypedDictType


class KnownKeys(Plugin):
    def get_method_hook(self, fullname: str) -> Callable[[MethodContext], Type] | None:
        if fullname != "typing.Mapping.get":
            return None
        usual = DefaultPlugin(self.options).get_method_hook(fullname)

        def check(call: MethodContext) -> Type:
            key = call.args[0][0]
            if isinstance(call.type, TypedDictType) and isinstance(key, StrExpr) and key.value not in call.type.items:
                call.api.fail(f'The TypedDict has no key "{key.value}"', call.context)
            return usual(call) if usual else call.default_return_type

        return check


def plugin(_version: str) -> type[Plugin]:
    return KnownKeys
