import pytest
import yaml
from ansible_collections.slipway.kube.plugins.module_utils._model.settings import Settings
from ansible_collections.slipway.kube.plugins.module_utils._settings import readers
from ansible_collections.slipway.kube.plugins.module_utils._settings.reading import read_settings
from ansible_collections.slipway.kube.plugins.module_utils._settings.variables import VARIABLES
from hypothesis import given
from hypothesis import strategies as st
from situations import settings
from variables import generated


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("version", "v1.34.3", "1.34.3"),
        ("version", " 1.30\r\n", "1.30"),
        ("version", "", None),
        ("break_lock", "false", False),
        ("break_lock", "Yes", True),
        ("drain_timeout", "30", 30),
        ("drain_timeout", "", 600),
        ("max_unhealthy", "2", 2),
        ("cluster", 7, "7"),
        ("address", "10.0.0.5", ["10.0.0.5/32"]),
        ("pod_subnets", "10.1.0.0/16, fd00::/56", ["10.1.0.0/16", "fd00::/56"]),
        ("api_endpoint", "LB.example.org", "lb.example.org:6443"),
        ("api_endpoint", "https://[fd00::1]:8443/", "[fd00::1]:8443"),
        ("release_url", "http://mirror:8080/k8s/", "http://mirror:8080/k8s"),
        ("registry_mirrors", {"docker.io": "https://m"}, {"docker.io": ["https://m"]}),
        ("os_configs", "one.yml", ["one.yml"]),
    ],
)
def test_a_value_gets_one_form(key, value, expected):
    assert settings("h", **{key: value}).pick(key)[key] == expected


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("version", 1.345, "is the number 1.345"),
        ("version", "1.28.9", "only Kubernetes 1.29 to 1.37"),
        ("versoin", "1.34", "Did you mean slipway_version?"),
        ("containerd_version", 2.1, "full version in quotes"),
        ("containerd_version", "../../x", "full version in quotes"),
        ("break_lock", "maybe", "true or false"),
        ("node_name", "my_host", "cannot be a Node's name"),
        ("zone", "a b", "letters and digits"),
        ("pod_subnets", "10.1.0.1/16", "host bits set"),
        ("pod_subnets", ["10.1.0.0/16", "10.2.0.0/16"], "one of each"),
        ("api_endpoint", "lb\n server x", "host or host:port"),
        ("release_url", "file:///etc", "not an http or https URL"),
        ("max_unhealthy", "140%", "count or a percentage"),
    ],
)
def test_a_bad_value_is_refused_by_name(key, value, cause):
    (problem,) = read_settings({f"slipway_{key}": value}, "h")[1]
    assert cause in problem
    assert f"slipway_{key}" in problem


def test_credentials_in_a_url_are_not_repeated():
    (problem,) = read_settings({"slipway_release_url": "https://me:hunter2@mirror"}, "h")[1]
    assert "hunter2" not in problem


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=20),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=4,
)


@given(values)
def test_any_value_is_read_or_refused(value):
    read, problems = read_settings(dict.fromkeys(VARIABLES, value), "h")
    assert {f"slipway_{key}" for key in vars(read)} == set(VARIABLES)
    assert all("slipway_" in problem for problem in problems)


def test_every_default_is_what_its_reader_would_make_of_it():
    defaults = {f"slipway_{key}": value for key, value in vars(Settings()).items() if value}
    assert read_settings(defaults, "h") == (Settings(node_name="h"), [])


def test_the_argument_spec_and_the_manual_are_up_to_date():
    """`make variables` writes them."""
    assert [path.name for path, text in generated().items() if path.read_text() != text] == []


@pytest.mark.parametrize(
    ("reader", "typed"),
    [
        *((readers.as_kubernetes, each) for each in ("1.30", "1.34", "1.34.3")),
        *((readers.as_hash, each) for each in ("1234567890123456", "0012345670123456", "0123456789012345", "a" * 16)),
    ],
)
def test_an_answer_that_yaml_takes_for_a_number_is_read_as_it_was_typed(reader, typed):
    assert reader(yaml.safe_load(typed), "slipway_any") == typed
