from pathlib import Path

from mypy import api

PROGRAM = """
from typing import TypedDict
Work = TypedDict("Work", {"mode": str})
Work(mode="none").get("mode"), Work(mode="none").get("mdoe")
"""


def test_a_misspelt_key_in_get_fails_the_type_check(tmp_path):
    (config := tmp_path / "mypy.ini").write_text(f"[mypy]\nplugins = {Path(__file__).parents[1]}/tools/mypy_keys.py\n")
    output = api.run(["--config-file", str(config), "--cache-dir=/dev/null", "-c", PROGRAM])[0]
    assert 'has no key "mdoe"' in output and "Found 1 error" in output
