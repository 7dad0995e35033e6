# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reads, validates and merges the documents on the controller, then runs the module once."""

from __future__ import annotations

import json
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._decide.errors import SlipwayError
from ..module_utils._documents import parse_documents, read_text
from ..module_utils._osc.document import merge, validate


class ActionModule(ActionBase):
    _supports_check_mode = True
    _supports_async = True

    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result = super().run(tmp, task_vars)
        args = dict(self._task.args)
        config, src = args.pop("config", None), args.pop("src", None)
        try:
            if (config is None) == (src is None):
                raise SlipwayError("Give either `config` or `src`.")
            source, text = ("config", _as_text(config)) if src is None else (str(src), self._read(str(src)))
            # An empty list asks for nothing, and so undoes the last apply. An empty file is an accident.
            documents = [] if config == [] else parse_documents(text, source)
            for number, document in enumerate(documents, 1):
                validate(document, f"{source}, document {number}" if len(documents) > 1 else source)
            # As one string, no_log hides the document without blanking each of its words in the result.
            args["config"] = json.dumps(merge(documents))
        except SlipwayError as error:
            return {**result, "failed": True, "changed": False, "msg": str(error)}
        except RecursionError:
            return {**result, "failed": True, "changed": False, "msg": "The documents are nested too deeply."}
        wrap_async = bool(self._task.async_val) and not self._connection.has_native_async
        try:
            return {**result, **self._execute_module("slipway.kube.osc", args, None, task_vars, wrap_async=wrap_async)}
        finally:
            if not wrap_async:
                self._remove_tmp_path(self._connection._shell.tmpdir)

    def _read(self, src: str) -> str:
        path = self._loader.get_real_file(self._find_needle("files", src))  # Decrypts a vaulted file.
        try:
            return read_text(path)
        finally:
            self._loader.cleanup_tmp_file(path)


def _as_text(config: Any) -> str:
    # `default` covers vaulted strings and dates.
    return config if isinstance(config, str) else json.dumps(config, default=str)
