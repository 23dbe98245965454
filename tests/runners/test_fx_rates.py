import io
import zipfile
from datetime import date

import pytest

from orchestration.errors import BuildError, WeirError
from orchestration.runners import download
from orchestration.runners.ecb import read_rates
from orchestration.runners.sdk import RunnerError
from tests.landing.formats import table
from tests.transforms.support import run_on_rows, transform_of, values

HISTORY = b"Date,USD,JPY,CYP,\n2026-07-06,1.2,170.5,N/A,\n"
PORTAL = b"""KEY,FREQ,CURRENCY,CURRENCY_DENOM,TIME_PERIOD,OBS_VALUE,TITLE
EXR.D.USD.EUR.SP00.A,D,USD,EUR,2026-07-06,1.2,"US dollar, daily"
EXR.D.USD.EUR.SP00.A,D,USD,EUR,2026-07-05,,"US dollar, daily"
EXR.D.JPY.EUR.SP00.A,D,JPY,EUR,2026-07-06,170.5,Yen
"""
DOWNLOAD = b""""DATE","TIME PERIOD","US dollar/Euro (EXR.D.USD.EUR.SP00.A)","Yen/Euro (EXR.D.JPY.EUR.SP00.A)"
"2026-07-06","06 Jul 2026","1.2","170.5"
"""


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("eurofxref-hist.csv"), content)
    return buffer.getvalue()


def ingest(**params):
    return run_on_rows(transform_of({"transformations": [{"fx_rate_ingest": params}]}), [{}]).rows


FORMS = {
    "history": HISTORY,
    "daily": b"Date, USD, JPY, \n06 July 2026, 1.2000, 170.50, \n",
    "portal": PORTAL,
    "portal download": DOWNLOAD,
    "portal series": b"DATE,TIME PERIOD,SERIES KEY,OBS.VALUE\n2026-07-06,06 Jul 2026,EXR.D.USD.EUR.SP00.A,1.2\n"
    b"2026-07-06,06 Jul 2026,EXR.D.JPY.EUR.SP00.A,170.5\n",
    "offset": HISTORY.replace(b"2026-07-06", b"2026-07-06T00:30+02:00"),
    "short year": HISTORY.replace(b"2026-07-06", b"6-Jul-26"),
    "zip": zipped(HISTORY),
    "utf-16": HISTORY.decode().replace(",", "\t").encode("utf-16"),
    "spreadsheet": b"\xef\xbb\xbfRates\r\n\r\ndate;usd;jpy\r\n06.07.2026;1,2;170,5\r\n;;\r\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_each_layout_gives_the_same_rates(form):
    assert read_rates(FORMS[form], "f") == {(date(2026, 7, 6), "USD"): 1.2, (date(2026, 7, 6), "JPY"): 170.5}


@pytest.mark.parametrize("suffix", ["xlsx", "jsonl", "parquet"])
def test_other_formats_give_them_too(tmp_path, suffix):
    table(["Date", "USD"], ["2026-07-06", 1.2])(path := tmp_path / f"rates.{suffix}")
    assert read_rates(path.read_bytes(), path.name) == {(date(2026, 7, 6), "USD"): 1.2}


def test_the_reader_takes_settings_and_says_what_it_left_out(server):
    content, said = b"Rates\nDate,USD,Remarks\n06/07/2026,1.2\n", []
    settings = {"date_order": "dmy", "short_rows": "pad"}
    read_rates(content, "f", settings, said.append)
    assert ["row 2 for the header" in said[0], "'Remarks'" in said[1]] == [True, True]
    server.answers = [content]
    assert values(ingest(url=server.url, read=settings), "rate_date", "rate") == [("2026-07-06", 1.2)]


@pytest.mark.parametrize(("settings", "notes"), [(None, 1), ({"decimal": "."}, 0)])
def test_a_point_that_could_separate_thousands_is_noted(settings, notes):
    said = []
    rates = read_rates(b"Date;CZK\n14.07.2026;24.315\n", "f", settings, said.append)
    assert (list(rates.values()), ["set decimal" in note for note in said]) == ([24.315], [True] * notes)


def test_one_date_shows_the_order_of_the_others():
    rates = read_rates(b"Date,USD\n14/07/2026,1.2\n06/07/2026,1.1\n", "f")
    assert rates == {(date(2026, 7, 14), "USD"): 1.2, (date(2026, 7, 6), "USD"): 1.1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a file of reference rates"),
        (b"<html>Maintenance</html>", "It starts: '<html>"),
        (b"Date,USD\n", "holds no rates"),
        (zipped(HISTORY)[:50], "archive is damaged"),
        (HISTORY + b"2026-07-03,1.2", r"2 values[\s\S]*f:3"),
        (HISTORY + b"2026-07-03,1,2,170,5,N/A,", "7 values"),
        (HISTORY + b"2026-07-06,1.3,170.5,N/A,", "two different rates for USD"),
        (HISTORY.replace(b"1.2", b"0"), "USD is '0'"),
        (HISTORY.replace(b"1.2", b"-1.2"), "USD is '-1.2'"),
        (HISTORY.replace(b"1.2", b'"1,200"'), "USD is '1,200'"),
        (HISTORY.replace(b"2026-07-06", b"07/06/2026"), "is not a date"),
        (HISTORY + b"Total,1.2,170.5,N/A,\n", r"is not a date[\s\S]*f:3"),
        (b"Date;USD;IDR\n06.07.2026;1,2;17.234\n", "IDR is '17.234'"),
        (DOWNLOAD.replace(b"EXR.D.", b"EXR.M."), "not a daily rate"),
        (PORTAL.replace(b",D,", b",M,"), "not a daily rate"),
        (PORTAL.replace(b",EUR,", b",GBP,"), "its base is GBP"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_file_is_refused_whole(content, message):
    with pytest.raises(RunnerError, match=message):
        read_rates(content, "f")


def test_rates_come_from_a_url_after_a_servers_error(server):
    server.answers = [503, zipped(HISTORY)]
    assert values(ingest(url=server.url), "rate_date", "base_currency", "currency", "rate") == [
        ("2026-07-06", "EUR", "JPY", 170.5),
        ("2026-07-06", "EUR", "USD", 1.2),
    ]
    assert server.requests == 2


@pytest.mark.parametrize(
    ("answer", "message", "requests"),
    [
        (404, "answered 404", 1),
        (500, "answered 500", 2),
        ("silent", r"timed out after 0\.5 s", 2),
        ("slow", r"timed out after 0\.5 s", 2),
        ("cut", "closed 977 bytes early", 2),
    ],
)
def test_a_failed_download_says_why_and_hides_the_query(server, answer, message, requests):
    server.answers = [answer]
    with pytest.raises(BuildError, match=message) as raised:
        ingest(url=f"{server.url}?key=secret", request_timeout_seconds=0.5, retries=1)
    assert (raised.value.place, server.requests) == (server.url, requests)


def test_a_download_has_a_size_limit(server, monkeypatch):
    server.answers = [HISTORY]
    monkeypatch.setattr(download, "MAX_BYTES", 10)
    with pytest.raises(RunnerError, match="larger than"):
        download.download(server.url, 5, 0)


def test_a_currency_that_is_asked_for_must_have_a_rate(server):
    server.answers = [HISTORY]
    with pytest.raises(BuildError, match="no rate for CYP"):
        ingest(url=server.url, currencies=["usd", "cyp"])


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({}, "either `path` or `url`"),
        ({"url": "rates.csv"}, "not an http"),
        ({"path": "no.csv"}, "no file no.csv"),
    ],
)
def test_a_mistake_is_refused_when_compiled(params, message):
    with pytest.raises(WeirError, match=message):
        ingest(**params)
