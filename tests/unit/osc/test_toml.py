from __future__ import annotations

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._osc import toml
from hypothesis import given, settings
from hypothesis import strategies as st

tomllib = pytest.importorskip("tomllib")

TEXT = st.text(st.sampled_from("a1 .\"'\\\n\r\t#=[]{}\x00\x7fé\u2028😀"), max_size=6)
VALUES = st.recursive(
    TEXT | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=10,
)
HANDWRITTEN = """
# A comment
a . "b.c" . 'd' = 0x1F # Another
numbers = [ +1_000, -0, 0o17, 0b11, 1e3, -1.5E-2, +inf, # Inside
  true, ]
inline = { x.y = 1, z = [ { }, { a = "\\u00e9\\U0001F600\\t" } ] }
folded = \"""
one \\
    two "quoted"\"""
raw = '''
C:\\path ''x'''''
[[list]]
a = 1
[list.sub]
b = 2
[[list]]
[ plugins . "io.containerd" ]
empty = ''
"""


@given(st.dictionaries(TEXT, VALUES, max_size=4))
def test_what_is_written_reads_back_here_and_in_tomllib(table):
    text = toml.dumps(table)
    assert tomllib.loads(text) == table == toml.loads(text)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_handwritten_forms(newline):
    text = HANDWRITTEN.replace("\n", newline)
    assert toml.loads(text) == tomllib.loads(text)


@settings(max_examples=400)
@given(st.integers(0, len(HANDWRITTEN)), st.integers(0, 3), TEXT)
def test_edited_text_reads_as_in_tomllib_or_is_invalid(position, length, insert):
    text = HANDWRITTEN[:position] + insert + HANDWRITTEN[position + length :]
    try:
        ours = toml.loads(text)
    except ValueError:
        ours = None
    try:
        theirs = tomllib.loads(text)
    except ValueError:
        return
    assert ours == theirs


def test_timestamps_survive():
    text = "a = 1979-05-27 07:32:00.5-07:00\nb = [1979-05-27, 07:32:00]\n"
    assert toml.dumps(toml.loads(text)) == text


@pytest.mark.parametrize("line", ["a = 2", "password = hunter2", 'b = "open', "[a]", "b = 1 c = 2", "b = [1 2]"])
def test_an_error_gives_the_line_but_not_its_text(line):
    with pytest.raises(ValueError, match=r"^line 2 is not valid TOML$"):
        toml.loads(f"a = 1\n{line}\n")
