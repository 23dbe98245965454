"""The variables, the wording and the test command, which need no run."""

import json

import pytest

from orchestration.core.checks import CheckResult, Failure
from orchestration.errors import BuildError
from orchestration.runs.alerts import sender, standing
from orchestration.runs.alerts.delivery import deliver
from orchestration.runs.alerts.destinations import EVENTS, read_destinations
from orchestration.runs.alerts.log import Alert, AlertLog
from orchestration.runs.alerts.masking import masked
from orchestration.runs.alerts.wording import Writer
from orchestration.runs.result import RunResult
from tests.alerts.endpoint import SECRET
from tests.support import Space

HOSTILE = "<!channel> <@U1> @here <script>x</script> [a](http://b) *bold* <at>Ann</at>\x1b[31m"
MAIL = "mailto://a:b@mail.example?to=c@d.example,e@f.example"


@pytest.fixture
def space(tmp_path):
    return Space.of(tmp_path / "shop", {})


@pytest.fixture
def hostile(space):
    check = CheckResult("<b>odd</b>", "orders", "error", failures=[Failure("2026-07", 2, "f", HOSTILE)])
    return Alert(
        "blocked", *Writer(space.workspace, None, "id", 3).blocked([(check, check.failures)], []), []
    )


@pytest.mark.parametrize("between", [" ", ",", ", ", ";", "\n", "\r\n", '" "'])
def test_urls_are_split_and_keep_their_own_commas(monkeypatch, between):
    monkeypatch.setenv("WEIR_ALERT_URLS", f" {MAIL}{between}slack://A/B/C{between}{MAIL}\n")
    destinations, notices = read_destinations()
    assert ([d.url for d in destinations], notices) == ([MAIL, "slack://A/B/C"], [])
    assert "A/B" not in repr(destinations)


@pytest.mark.parametrize(
    ("value", "events", "notice"),
    [
        ("Failed, blocked", ("blocked", "failed"), None),
        ("", EVENTS, None),
        ("blokced", EVENTS, "names 'blokced', which is no event, so all are sent. Did you mean 'blocked'?"),
        ("slack://A/B/C", EVENTS, "names something that is no event"),
    ],
)
def test_events_are_chosen_and_a_misspelling_silences_none(monkeypatch, value, events, notice):
    monkeypatch.setenv("WEIR_ALERT_URLS", "slack://A/B/C")
    monkeypatch.setenv("WEIR_ALERT_ON", value)
    [destination], notices = read_destinations()
    assert (destination.events, [notice in found for found in notices]) == (events, [True] * bool(notice))


def test_users_text_stays_text_in_html_markdown_and_plain_text(endpoint, monkeypatch, hostile):
    urls = [endpoint.url(name) + f"?format={name}" for name in ("html", "markdown", "text")]
    monkeypatch.setenv("WEIR_ALERT_URLS", " ".join(urls))
    assert [d.failure for d in deliver({d: [hostile] for d in read_destinations()[0]}).values()] == [None] * 3
    sent = {path: payload["title"] + payload["message"] for path, payload in endpoint.received}
    for text in sent.values():
        assert [bad for bad in ("<!channel", "<@U1", "@here", "](http", "<at>", "\x1b") if bad in text] == []
    assert ("<script>" in sent["html"], "&lt;script&gt;" in sent["html"], "<b>" in sent["html"]) == (
        False,
        True,
        False,
    )
    assert "\\*bold\\*" in sent["markdown"]


def test_slack_is_sent_no_mention_and_no_markup(endpoint, hostile):
    slack = sender.apprise.Apprise.instantiate("slack://T1/B1/C1")
    # Slack's address is no part of the URL. In this mode, the plugin posts to this one alone.
    assert (slack.mode, slack.webhook_url) == ("hook", "https://hooks.slack.com/services")
    slack.webhook_url = endpoint.url(scheme="http")
    sender.send(0, slack, [vars(hostile)])
    [payload] = endpoint.take()
    assert (payload["mrkdwn"], "<" in json.dumps(payload["attachments"])) == (False, False)
    assert "2 rows" in payload["attachments"][0]["text"]


@pytest.mark.parametrize(
    ("cause", "shown"),
    [
        (
            "m could not be built: Conversion Error: string 'Ann'",
            "m could not be built: Conversion Error: ***",
        ),
        ("m could not be built: Invalid Input Error: Ann", "m could not be built: Invalid Input Error: ***"),
        ("m could not be built: Value 123456 does not fit\n  Ann", "m could not be built: ***"),
        ("score wrote 'Ann' in the column 'n'.", "score wrote ***"),
        ("score failed. KeyError: Ann", "score failed. KeyError: ***"),
        ("The disk is full.", "The disk is full."),
    ],
)
def test_an_error_is_cut_short_where_it_starts_to_quote(cause, shown):
    assert masked(BuildError(cause)).cause == shown


def test_one_error_has_one_key_whichever_run_reports_it(space):
    log = AlertLog()

    def keys(cause):
        result = RunResult("failed", "id", error=BuildError(cause))
        standing.enter_failure(log, result, result.error, Writer(space.workspace, None))
        return len(log.standing["run"].keys)

    report = (
        "Query 20260701_06000{0}_0001{0}_abcde on t_1f2e3d4{0}.m in candidates/{1} at 2026-07-01 06:00:0{0}.1"
    )
    assert [keys(report.format(n, f"{n}f" * 16)) for n in (1, 2)] == [1, 1]
    assert [keys("2026-07.csv is empty"), keys("2026-08.csv is empty"), keys("2026-07.csv is empty")] == [
        2,
        3,
        3,
    ]


def test_the_command_tests_each_url_and_shows_none(space, endpoint, monkeypatch):
    endpoint.status["gone"] = 404
    monkeypatch.setenv(
        "WEIR_ALERT_URLS", f"{endpoint.url()} {endpoint.url('gone')} nosuch://{SECRET}\n{SECRET}"
    )
    done = space.weir("alerts", "--test", status=1)
    assert done.out.splitlines()[1::2] == [
        "  The test was delivered.",
        "  The test was not delivered: it answered with the HTTP status 404.",
        *["  The test was not delivered: Apprise does not know such a URL, or lacks a package for it."] * 2,
    ]
    assert (SECRET in done.out + done.err, endpoint.titles()) == (False, ["Test"])
    monkeypatch.delenv("WEIR_ALERT_URLS")
    assert "WEIR_ALERT_URLS" in space.weir("alerts", "--test", status=2).err
