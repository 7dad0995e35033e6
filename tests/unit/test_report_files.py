import json
import re
from datetime import datetime
from html.parser import HTMLParser
from pathlib import Path

import pytest
import reports
from ansible_collections.slipway.kube.plugins.module_utils._report import metrics
from ansible_collections.slipway.kube.plugins.module_utils._report.outcomes import OUTCOMES
from ansible_collections.slipway.kube.plugins.plugin_utils import _report_folder as report_folder
from ansible_collections.slipway.kube.plugins.plugin_utils._page import page
from ansible_collections.slipway.kube.plugins.plugin_utils._page.clusters import natural
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator, ValidationError
from lab_client import without_the_lab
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
        # Reports of earlier releases lack these.
        later = ("other_clusters", "last_success", "trial", "codes")
        assert each["required"] == [key for key in each["properties"] if key not in later]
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


def backup(day, check_mode=False, **outcomes):
    report, ended = one(), f"2026-04-{day:02}T00:00:00Z"
    [cluster] = report["clusters"]
    clusters = [{**cluster, "name": name, "outcome": outcome, "ended": ended} for name, outcome in outcomes.items()]
    return {**report, "job": "backup", "check_mode": check_mode, "ended": ended, "clusters": clusters}


def last_successes(path, job="backup"):
    """By cluster, the day of the month. The three files must agree."""
    report = json.loads((path / f"{job}.json").read_text())
    reports.validate(report)
    times = {each["name"]: each["last_success"] for each in (*report["clusters"], *report["other_clusters"])}
    assert (path / f"{job}.prom").read_text() == metrics.render(report)
    for name, time in times.items():
        seconds = series(report)["slipway_cluster_last_success_timestamp_seconds", name, job]
        assert seconds == (datetime.fromisoformat(time).timestamp() if time else 0)
        assert (f"{time[:10]} 00:00:00 UTC" if time else "none known") in "".join(Page(report).texts)
    return {name: time and int(time[8:10]) for name, time in times.items()}


def test_check_mode_leaves_the_real_files_alone(tmp_path):
    report_folder.write(str(tmp_path), backup(1, a="done"))
    real = {path: path.read_bytes() for path in tmp_path.iterdir()}
    report_folder.write(str(tmp_path), backup(2, check_mode=True, a="unchanged"))
    assert {path: path.read_bytes() for path in real} == real
    assert {path.name for path in tmp_path.iterdir() if path not in real} == {"backup.check.json", "backup.check.html"}
    assert json.loads((tmp_path / "backup.check.json").read_text())["clusters"][0]["last_success"][:10] == "2026-04-01"


@pytest.mark.parametrize("outcome", sorted(OUTCOMES.keys() - {"done", "unchanged"}))
def test_the_last_success_outlasts_other_outcomes_and_limits(tmp_path, outcome):
    report_folder.write(str(tmp_path), backup(1, a="done", b="done", never="failed"))
    report_folder.write(str(tmp_path), backup(2, b="done"), partial=["b"])
    report_folder.write(str(tmp_path), backup(3, a=outcome))
    assert last_successes(tmp_path) == {"a": 1, "b": 2, "never": None}
    assert 'slipway_cluster="never",outcome="failed"} 1' in (tmp_path / "backup.prom").read_text()


def test_a_run_on_part_of_a_cluster_is_no_success_for_it(tmp_path):
    report_folder.write(str(tmp_path), {**backup(1, a="done", b="done"), "job": "patch"}, partial=["b"])
    assert last_successes(tmp_path, "patch") == {"a": 1, "b": None}


@pytest.mark.parametrize(
    ("earlier", "expected"),
    [
        (json.dumps(backup(1, a="done")), 1),
        (json.dumps(backup(1, a="failed")), None),
        (json.dumps(backup(1, check_mode=True, a="unchanged")), None),
        (json.dumps(backup(1, a="done")).replace("2026-04", "soon"), None),
        *((text, None) for text in ("", "[]", '{"check_mode": false, "clusters": [{"name": "a"}]}')),
    ],
)
def test_a_report_without_the_time_or_a_damaged_one(tmp_path, earlier, expected):
    (tmp_path / "backup.json").write_text(earlier)
    report_folder.write(str(tmp_path), backup(2, a="refused"))
    assert last_successes(tmp_path) == {"a": expected}


@pytest.mark.playbook
def test_the_playbook_keeps_the_time_through_a_check_and_a_refusal(tmp_path):
    (tmp_path / "backup.json").write_text(earlier := json.dumps(backup(1, a="done", b="done")))
    groups = {"kube_clusters": {"hosts": {name: {"slipway_kubeconfig": f"{tmp_path}/absent-{name}"} for name in "ab"}}}
    run = without_the_lab("backup", groups, "--check", report_dir=str(tmp_path))
    assert (tmp_path / "backup.json").read_text() == earlier
    assert (tmp_path / "backup.check.json").exists(), run
    without_the_lab("backup", groups, "--limit=a", report_dir=str(tmp_path))
    assert last_successes(tmp_path) == {"a": 1, "b": 1}
