import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
import reports
from ansible_collections.slipway.kube.plugins.module_utils._report import metrics, page
from ansible_collections.slipway.kube.plugins.module_utils._report.outcomes import OUTCOMES
from ansible_collections.slipway.kube.plugins.module_utils._report.page_parts import natural
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator, ValidationError
from prometheus_client.parser import text_string_to_metric_families

UNKNOWN = {
    **dict.fromkeys(("started", "ended", "target_version", "plan_hash", "health", "drift", "certificates_expire")),
    "api_servers": {},
    "kubelets": {},
    "summary": [],
    "batches": [],
}


def one(**changes):
    report = reports.sample(1, trouble=False)
    report["ended"] = "2026-03-15T00:00:00Z"
    report["clusters"][0].update({"name": "a", **changes})
    reports.validate(report)
    return report


def series(report):
    samples = [each for family in text_string_to_metric_families(metrics.render(report)) for each in family.samples]
    found = {(each.name, *(each.labels[key] for key in sorted(each.labels))): each.value for each in samples}
    assert len(found) == len(samples)
    return found


class Page(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(page.render(report).encode().decode())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data.removeprefix("▲\N{NO-BREAK SPACE}"))


@pytest.mark.parametrize("count", [0, 1, 3, 200])
def test_samples_are_valid_and_every_link_leads_to_a_cluster(count):
    report = reports.sample(count, seed=count)
    reports.validate(report)
    assert report == reports.sample(count, seed=count)
    assert series(report)["slipway_run_success", "upgrade"] == report["succeeded"]
    tags = Page(report).tags
    rows = {"#" + each["id"] for _tag, each in tags if each.get("class") == "inside"}
    assert len(rows) == count
    assert {each["href"] for tag, each in tags if tag == "a"} == rows


def test_the_schema_describes_every_field():
    Draft202012Validator.check_schema(reports.SCHEMA)
    cluster, batch = reports.SCHEMA["$defs"]["cluster"], reports.SCHEMA["$defs"]["batch"]
    for each in (reports.SCHEMA, cluster, batch, cluster["properties"]["health"]):
        assert each["required"] == list(each["properties"])
        assert all(field["description"] for field in each["properties"].values())
    assert set(cluster["properties"]["outcome"]["enum"]) == set(OUTCOMES)


@pytest.mark.parametrize(
    "change",
    [{"outcome": "fine"}, {"extra": 1}, {"started": "2026-03-14 22:00"}, {"kubelets": {"v1.34.3": 1}}, {"health": {}}],
)
def test_the_schema_refuses(change):
    with pytest.raises(ValidationError):
        one(**change)


def test_the_manual_lists_every_metric_and_outcome():
    manual = (Path(__file__).parents[2] / "docs/reports.md").read_text()
    assert {*metrics.METRICS, *OUTCOMES} <= set(re.findall(r"`(?:slipway_)?(\w+)`", manual))


def test_metrics():
    found = series(
        one(
            outcome="paused",
            started="2026-03-14T23:00:00+01:00",
            ended="2026-03-14T22:01:30.5Z",
            kubelets={"1.33.5": 2, "1.34.3-eks-1": 1},
            drift=[],
            certificates_expire="2027-01-01T00:00:01Z",
        )
    )
    assert found["slipway_cluster_success", "a", "upgrade"] == 0
    assert [key[1] for key, value in found.items() if key[0] == "slipway_cluster_outcome" and value] == ["paused"]
    assert found["slipway_cluster_duration_seconds", "a", "upgrade"] == 90.5
    assert found["slipway_cluster_kubelets", "a", "upgrade", "1.33.5"] == 2
    assert found["slipway_cluster_drifted_hosts", "a", "upgrade"] == 0
    assert found["slipway_cluster_certificate_expiry_timestamp_seconds", "a", "upgrade"] == 1798761601


def test_what_was_not_measured_is_not_shown_as_well():
    report = one(**UNKNOWN)
    assert not re.search("nodes|drifted|certificate|kubelets|cluster_duration", metrics.render(report))
    assert {"not read", "not measured", "unknown"} <= set(Page(report).texts)


def test_the_files_of_two_jobs_share_a_folder():
    upgrade, status = one(), {**one(), "job": "status"}
    assert not series(upgrade).keys() & series(status).keys()
    assert re.findall("# .*", metrics.render(upgrade)) == re.findall("# .*", metrics.render(status))
    assert not re.search('[{,](job|instance|cluster)="', metrics.render(upgrade))


@given(st.text('a"\\n\n{},= é', min_size=1))
def test_a_label_keeps_any_name(name):
    assert series(one(name=name))["slipway_cluster_success", name, "upgrade"] == 1


def test_text_that_is_not_printable_costs_no_file():
    report = one(name="a\udcff\x1b\u202eb")
    assert metrics.render(report).encode()
    assert "a\ufffd\ufffd\ufffdb" in Page(report).texts


def test_hostile_text_makes_no_markup():
    report = reports.hostile()
    reports.validate(report)
    found = Page(report)
    assert [tag for tag, _attributes in found.tags if tag in ("img", "script")] == ["script"]
    assert report["clusters"][0]["name"] in found.texts


@pytest.mark.parametrize(
    ("expiry", "words", "urgent"),
    [
        ("2026-03-15T00:00:00Z", "expired", True),
        ("2026-03-15T23:00:00Z", "under a day", True),
        ("2026-04-14T00:00:00Z", "30 days", True),
        ("2026-04-15T00:00:00Z", "31 days", False),
    ],
)
def test_certificates_count_from_the_end_of_the_run(expiry, words, urgent):
    texts = Page(one(certificates_expire=expiry)).texts
    assert words in texts
    assert ("Needs attention" in texts) == urgent


def test_a_shared_cause_is_told_once():
    report = reports.sample(30, trouble=False)
    for cluster in report["clusters"]:
        cluster.update(outcome="refused", blockers=["The mirror is down."])
    assert page.render(report).count('<article class="box card') == 1


def test_held_clusters_say_why_if_no_cluster_stopped():
    texts = Page(one(outcome="held", skipped=["The gate failed."])).texts
    assert texts.index("Needs attention") < texts.index("The gate failed.") < texts.index("Versions")


@pytest.mark.parametrize("end", ["2026-03-14T21:59:00Z", "2026-03-14T22:00:00Z", "2026-06-01T00:00:00Z"])
def test_the_timeline_holds_a_run_of_any_length(end):
    span = {"started": "2026-03-14T22:00:00Z", "ended": end}
    report = {**one(**span, batches=[{"title": "", "nodes": [], **span}]), **span}
    tags = Page(report).tags
    blocks = [(float(each["x"][:-1]), float(each["width"][:-1])) for _tag, each in tags if "%" in each.get("width", "")]
    assert blocks
    assert all(0 <= left < left + width <= 100.01 for left, width in blocks)
    assert 1 <= sum(tag == "text" for tag, _attributes in tags) <= 6


def test_numbers_sort_as_numbers():
    assert sorted(["1.10", "edge-10", "1.9", "edge-2"], key=natural) == ["1.9", "1.10", "edge-2", "edge-10"]
