"""Each file has one lab, and its tests tell one story in order. After a failure the rest of the file is skipped."""

import json
from pathlib import Path

import pytest
from lab_client import inventory, lab

_broken = set()


def pytest_runtest_makereport(item, call):
    if call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception):
        _broken.add(item.path)


def pytest_runtest_setup(item):
    if item.path in _broken:
        pytest.skip("an earlier step of this story failed")


@pytest.fixture
def edited_inventory(tmp_path):
    """Takes a function that edits the groups, and gives the options that use the result."""

    def write(edit):
        content = inventory()
        edit({name: group["hosts"] for name, group in content["all"]["children"].items()})
        path = tmp_path / "inventory.json"
        path.write_text(json.dumps(content))
        return "-i", str(path)

    return write


@pytest.fixture
def publish():
    """Puts a file on the mirror, in place of its own, for one test."""
    published = []

    def put(path, content):
        target = Path(lab("mirror-dir")) / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(content)
        published.append(target)

    yield put
    for target in published:
        target.unlink()
