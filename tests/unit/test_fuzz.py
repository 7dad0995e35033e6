"""Whatever a parser of ours is given, it answers or refuses in its own words, and soon.

SLIPWAY_FUZZ=20000 tries that many fresh inputs for each test, in place of a few seeded ones.
"""

import contextlib
import copy
import json
import os
import signal
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base import (
    amounts,
    durations,
    schedules,
    selectors,
    versions,
)
from ansible_collections.slipway.kube.plugins.module_utils._base import documents as _documents
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._osc import document, toml
from ansible_collections.slipway.kube.plugins.module_utils._osc.containerd import config as containerd
from ansible_collections.slipway.kube.plugins.module_utils._osc.render import user_data
from ansible_collections.slipway.kube.plugins.module_utils._system.document_files import read_documents
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

tomllib = pytest.importorskip("tomllib")

LONG = int(os.environ.get("SLIPWAY_FUZZ", "0"))
fuzz = settings(max_examples=LONG or 60, derandomize=not LONG, suppress_health_check=list(HealthCheck))


@contextlib.contextmanager
def answers(refusal=SlipwayError):
    """The limit is on processor time, so a busy machine does not trip it."""
    previous = signal.signal(signal.SIGVTALRM, lambda *_given: pytest.fail("It took over 3 s."))
    signal.setitimer(signal.ITIMER_VIRTUAL, 3)
    try:
        with contextlib.suppress(refusal):
            yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def made_of(*words):
    """Mostly the parser's own words, a few of them repeated at length."""
    word = st.sampled_from(words)
    long = st.builds(lambda each, times: each * times, word, st.sampled_from([3, 40, 5000]))
    odd = st.sampled_from([" ", "\n", "\r", "\t", "\x00", "\x85", "\ufeff", "\ud800", "\u0663", "\u00b2"])
    rare = long | odd | st.text(max_size=2)
    return st.lists(st.integers(0, 9).flatmap(lambda roll: word if roll < 9 else rare)).map("".join)


def any_value(texts):
    leaves = texts | st.none() | st.booleans() | st.integers() | st.floats()
    keys = texts | st.integers(0, 2) | st.none()
    return st.recursive(
        leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3), max_leaves=5
    )


def edited(text, insertions):
    def edit(changes):
        result = text
        for position, length, insertion in changes:
            result = result[:position] + insertion + result[position + length :]
        return result

    change = st.tuples(st.integers(0, len(text)), st.integers(0, 6), insertions)
    return st.lists(change, min_size=1, max_size=3).map(edit)


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@st.composite
def spoilt(draw, sound, texts):
    """A sound value, with a few of its parts dropped, moved or replaced."""
    value = copy.deepcopy(sound)
    for _change in range(draw(st.integers(1, 3))):
        if found := list(places(value)):
            (parent, key), (other, its) = (found[draw(st.integers(0, len(found) - 1))] for _each in range(2))
            way = draw(st.sampled_from(["drop", "move", "null", "text", "any"]))
            if way == "drop":
                del parent[key]
            elif way == "move":
                parent[key] = copy.deepcopy(other[its])
            else:
                parent[key] = None if way == "null" else draw(texts if way == "text" else any_value(texts))
    return value


VERSIONS = made_of("v", "1", "34", "0", ".", ".", "-eks", "+k3s1", "-", "1.34.3")
DURATIONS = made_of("1", "0", "90", ".", "h", "m", "s", "ms", "ns", "\u00b5s", "-", "+", "d", "1h", "2562047h")
AMOUNTS = made_of("1", "0", "40", "%", "-", "+", ".", "_")
LABELS = made_of("a", "A", "-", ".", "/", "_", "In", "Exists", "key", "values", "matchLabels")


@fuzz
@given(VERSIONS | any_value(VERSIONS))
def test_versions(value):
    with answers():
        version = versions.parse_version(value)
        assert versions.parse_version(str(version)) == version
    with answers():
        wanted = versions.parse_wanted(value, "it")
        assert wanted.count(".") == 1 or wanted == str(versions.parse_version(value))


@fuzz
@given(DURATIONS | any_value(DURATIONS))
def test_durations(value):
    with answers():
        duration = abs(durations.parse_duration(value, "it"))
        assert 0 <= (duration - durations.parse_duration(durations.format_duration(duration), "it")).total_seconds() < 1


@fuzz
@given(edited("2026-01-31T12:00:00.5+01:00", made_of("0", "9", "60", "0001", "9999", "Z", "-", ":")) | st.datetimes())
def test_times(value):
    with answers():
        time = durations.parse_time(value, "it")
        assert durations.parse_time(durations.format_time(time), "it") == time.replace(microsecond=0)


@fuzz
@given(AMOUNTS | any_value(AMOUNTS), st.integers(0, 5000))
def test_amounts(value, total):
    with answers():
        amount = amounts.parse_amount(value, "it")
        assert amounts.parse_amount(str(amount), "it") == amount
        assert 0 <= amount.of(total) <= amount.of(total, round_up=True) <= amount.of(total) + 1


SELECTOR = {
    "matchLabels": {"example.com/a": "b"},
    "matchExpressions": [{"key": "a", "operator": "NotIn", "values": ["b"]}, {"key": "a", "operator": "Exists"}],
}


@fuzz
@given(spoilt(SELECTOR, LABELS), st.sampled_from([{}, {"a": "b"}, {"a": "", "example.com/a": "b"}]))
def test_selectors(selector, labels):
    with answers():
        selectors.validate_selector(selector, "it")
        assert selectors.matches(selector, labels) in (True, False)


CRON_WORDS = "0 1 2 3 5 7 12 29 30 31 60 * */ , - / # L W ? H R ( ) mon sun feb dec"
FIELD = st.lists(st.sampled_from(CRON_WORDS.split()), min_size=1, max_size=3).map("".join)
FIELDS = st.builds(
    lambda given: " ".join(given.get(place, "*") for place in range(5)),
    st.dictionaries(st.integers(0, 4), FIELD | st.sampled_from("0123"), max_size=3),
)
AROUND_A_CHANGE_OF_THE_CLOCKS = st.builds(
    lambda change, minutes: change + timedelta(minutes=minutes),
    st.sampled_from([datetime(2026, 3, 29, 1), datetime(2026, 10, 25, 1), datetime(2026, 4, 4, 15)]),
    st.integers(-180, 180),
)


@fuzz
@given(
    FIELDS | made_of("@", "@daily", "@reboot", " ", "*"),
    st.datetimes(datetime(2024, 1, 1), datetime(2040, 1, 1)) | AROUND_A_CHANGE_OF_THE_CLOCKS,
    st.sampled_from(["UTC", "Europe/Berlin", "Australia/Lord_Howe"]),
)
def test_schedules(schedule, time, zone):
    pytest.importorskip("croniter")
    now = time.replace(tzinfo=timezone.utc).astimezone(ZoneInfo(zone))
    with answers():
        start = schedules.next_start(schedule, now, "it")
        assert start.timestamp() > now.timestamp()
        assert schedules.next_start(schedule, now, "it") == start
        assert schedules.is_running(schedule, timedelta(minutes=5), start, "it")


YAML = made_of(
    *("a", "1", ": ", "- ", "\n", "\n  ", "[", "]", "{", "}", ", ", '"', "'", "&a ", "*a", "<<: ", "? ", "|", "---\n"),
    *("kind: List", "items: ", "0x", "1:2", ".nan", "2026-01-01", "=", "~", '"\\U', "f", "%YAML 1."),
    *('"\\UFFFFFFFF"', "1:", ".0", "[1]", "{a}"),
    *(
        f"!!{tag} "
        for tag in [
            "int",
            "float",
            "bool",
            "null",
            "str",
            "binary",
            "set",
            "omap",
            "pairs",
            "map",
            "seq",
            "timestamp",
            "value",
            "merge",
        ]
    ),
)


@fuzz
@given(YAML | YAML.map("a: {}".format) | edited('{"a": [1, {"b": "c"}], "kind": "List", "items": [{}]}', YAML))
def test_documents(text):
    with answers():
        found = _documents.parse_documents(text, "it")
        # Each goes on to a module or to the API, as JSON.
        assert all(isinstance(each, dict) for each in json.loads(json.dumps(found)))


@fuzz
@given(st.sampled_from([b"", b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf"]), st.binary(max_size=20))
def test_files(tmp_path, mark, data):
    (tmp_path / "it").write_bytes(mark + data)
    with answers():
        read_documents(str(tmp_path / "it"))


CRI = {
    "cgroupDriver": "systemd",
    "containerd": {
        "sandboxImage": "pause:3",
        "registries": [
            {"upstream": "a.test", "server": "https://a.test", "hosts": [{"url": "b.test", "caCerts": ["/a"]}]}
        ],
        "plugins": [
            {"path": [containerd.CRI, "cni"], "values": {"bin_dir": "/a", "b": [1, {"c": 1.5}]}},
            {"path": [containerd.CRI, "containerd", "runtimes", "b"], "values": '{"c": true}'},
            {"op": "remove", "path": [containerd.CRI, "registry", "mirrors"]},
        ],
    },
}
OSC = [
    {"kind": "Secret", "metadata": {"name": "s"}, "data": {"k": "aGk="}, "stringData": {"t": "hi"}},
    {
        "kind": "OperatingSystemConfig",
        "metadata": {"name": "a"},
        "spec": {
            "files": [
                {"path": "/a", "permissions": 420, "content": {"inline": {"data": "a"}, "transmitUnencoded": True}},
                {"path": "/b", "hostName": "w1", "content": {"inline": {"data": "aGk=", "encoding": "b64"}}},
                {"path": "/c", "content": {"secretRef": {"name": "s", "dataKey": "k"}}},
                {"path": "/d", "content": {"symlink": {"target": "/a"}}},
            ],
            "units": [
                {"name": "a.service", "content": "[Install]\nWantedBy=b.target\n", "filePaths": ["/a"], "enable": True},
                {"name": "b@1.service", "command": "stop", "dropIns": [{"name": "a.conf", "content": "[Unit]"}]},
            ],
            "criConfig": CRI,
        },
        "status": {"extensionUnits": [{"name": "a.service"}], "inPlaceUpdates": {"osUpdate": {"command": "/a"}}},
    },
]
OSC_WORDS = made_of("/", "a", ".", "@", ".service", "0644", "b64", "{", "[", '{"a":', "}", "1e999", containerd.CONFIG)


@fuzz
@given(spoilt(OSC, OSC_WORDS))
def test_operating_system_configs(value):
    with answers():
        documents = list(_documents.unpack(value, "it"))
        document.validate_all(documents, "it")
        merged = document.merge(documents)
        document.content_hash(merged)
        if cri := merged["spec"].get("criConfig"):
            tomllib.loads(containerd.edit(b"", cri, (2, 1)).data.decode())
        for form in user_data.FORMATS:
            assert user_data.render(merged, form, "w1").isascii()


CONFIG = f"""version = 2 # A comment
disabled_plugins = ["cri", 'b', ]
when = 1979-05-27T07:32:00Z
[plugins."{containerd.CRI}"]
  sandbox_image = "pause:\\u0033"
  registry = {{ config_path = '''/a''', b.c = [1_000, 0x1F, -1e3, inf] }}
  [plugins."{containerd.CRI}".containerd.runtimes.runc.options]
    SystemdCgroup = false
[[a]]
b = \"""c \\
  d\"""
"""
TOML = made_of(
    *("a", "a.", " = ", "1", "0", "_", ".", "e", "-", ":", "\n", "[", "]", "{", "}", ",", "#", '"', "'", '"""', "'''"),
    *("\\", "\\u", "\\U", "d800", "FFFF", "true", "nan", "07:32:00", "version", "plugins", "[[a]]\n", "[a]\n"),
    *("\\UFFFFFFFF", "\\ud800", "0x", "f"),
)
TOML_TEXTS = edited(CONFIG, TOML) | TOML | TOML.map("a = {}".format)


def read_by_tomllib(text):
    with contextlib.suppress(ValueError, RecursionError):
        # As text, since nan is unequal to itself.
        return json.dumps(tomllib.loads(text), default=repr, sort_keys=True)
    return None


@fuzz
@given(TOML_TEXTS)
def test_toml_is_read_as_tomllib_reads_it(text):
    ours = None
    with answers((ValueError, RecursionError)):
        ours = toml.dumps(toml.loads(text))
    # No real file has so many levels, and ours refuses them.
    if text.count(".") + text.count("[") < 100 and (theirs := read_by_tomllib(text)):
        assert read_by_tomllib(ours) == theirs


@fuzz
@given(TOML_TEXTS)
def test_an_edit_of_containerds_file_is_valid_and_final(text):
    with answers():
        result = containerd.edit(text.encode(errors="surrogatepass"), CRI, (2, 1)).data
        assert read_by_tomllib(result.decode()) or not read_by_tomllib(text.removeprefix("\ufeff"))
        assert containerd.edit(result, CRI, (2, 1)).data == result


@pytest.mark.parametrize(
    "value",
    ["!!int ''", "!!bool a", "!!binary aGk=", "!!set {a}", "!!timestamp [1]", '"\\UFFFFFFFF"', "0x" + "f" * 5000],
    ids=lambda value: value[:16],
)
def test_yaml_that_json_cannot_hold_is_refused(value):
    with pytest.raises(SlipwayError, match=r"^it.*not valid YAML"):
        _documents.parse_documents(f"a: {value}", "it")


def test_a_no_break_space_is_named():
    with pytest.raises(SlipwayError, match="Line 2 has a no-break space"):
        _documents.parse_documents("a: 1\nb:\u00a02\nc: 3\n", "it")


def test_open_brackets_are_refused_at_once():
    with answers(()), pytest.raises(SlipwayError, match="nested deeper"):
        _documents.parse_documents("- " + "[" * 5000, "it")


def test_json_loses_no_section_to_a_repeated_key():
    assert _documents.parse_documents('{"a": 1, "a": 2}', "it") == [{"a": 2}]
    with pytest.raises(SlipwayError, match="line 2: files is given twice"):
        _documents.parse_documents('{"files": [1],\n"files": [2]}', "it")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *((f'a = "{escape}"', "line 1 is not valid") for escape in (r"\UFFFFFFFF", r"\ud800", r"\u 1_2")),
        ("a = 0x" + "f" * 5000, "line 1 is not valid"),
        ("a." * 5000 + "a = 1", "nested too deeply"),
    ],
    ids=lambda text: text[:16],
)
def test_toml_that_cannot_be_written_back_is_refused(text, message):
    with pytest.raises(SlipwayError, match=message):
        containerd.edit(text.encode(), {}, (2, 1))


def with_plugin(**fields):
    documents = [{"spec": {"criConfig": {"containerd": {"plugins": [{"path": ["a"], **fields}]}}}}]
    document.validate_all(documents, "it")
    return tomllib.loads(containerd.edit(b"", document.merge(documents)["spec"]["criConfig"], (2, 1)).data.decode())


def test_a_number_as_a_plugins_key_is_text():
    assert with_plugin(values={5000: "b"})["plugins"]["a"] == {"5000": "b"}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"values": "[" * 5000}, "values: is nested too deeply"),
        ({"values": {"b": "\ud800"}}, "values: is not valid Unicode"),
        ({"path": ["\ud800"]}, "path: must be a list"),
    ],
)
def test_a_plugin_that_toml_cannot_hold_is_refused(fields, message):
    with pytest.raises(SlipwayError, match=message):
        with_plugin(**fields)


def test_a_random_schedule_is_refused():
    with pytest.raises(SlipwayError, match="R would be another time"):
        schedules.next_start("0 R(1-5) * mar fri", datetime(2026, 1, 1), "it")


def test_no_break_spaces_part_a_schedules_fields():
    assert schedules.next_start("0\u00a022\u00a0* * *", datetime(2026, 1, 1), "it") == datetime(2026, 1, 1, 22)
