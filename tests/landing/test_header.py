"""The header is the real one, or the reader stops and names the setting."""

import csv

import pytest

from orchestration.landing.header import find_header
from orchestration.landing.source import SettingNeeded
from orchestration.landing.spec import TableSpec

WIDENS = "site,state\n" + "old,open\n" * 5 + "".join(f"new{n},open,ok\n" for n in range(15))


def header_row(text, *declared):
    return find_header(list(csv.reader(text.splitlines())), TableSpec("t", dict.fromkeys(declared)))[0]


@pytest.mark.parametrize(
    ("text", "row"),
    [
        (WIDENS, 1),
        (",city\nalice,Leeds\nbob,York\n", 1),
        (",score\nalice,n/a\nbob,3\n", 1),
        (",0,1\n0,5,6\n1,7,8\n", 1),
        ("region,Jan 2026,Feb 2026\nn,1,2\n", 1),
        ("region,2026-01-01,2026-01-02\nn,1,2\n", 1),
        ("region,10%,20%\nn,1,2\n", 1),
        ("id,1,2\n7,1,2\n", 1),
        ("name,amount\na,1\n\nb,n/a\nc,2\nd,3\n", 1),
        ("# exported\n# by x, y, z\nid,v\n1,2\n", 3),
        ("# time,value\ns,m\n1,2\n", 1),
        ("address1,address2\n1 Main St,Flat 2\n", 1),
        ("Sales\nregion,2024,2025\nn,1,2\n", 2),
        ("Staff\nname,city,state\na,b,c\n", 2),
        ("Exported,2026-07-01\nname,city,state\na,b,c\n", 2),
        ("Sales, July\nday,shop,amount\n2026-07-01,a,1\n", 2),
        ("Account,1234\n\nday,amount\n2026-07-01,1\n2026-07-02,2\n", 3),
        ("From,2026-07-01,To\nday,shop,kind,amount\n2026-07-01,a,b,1\n2026-07-02,a,b,1\n", 2),
    ],
)
def test_the_real_header_is_found(text, row):
    assert header_row(text) == row


@pytest.mark.parametrize(
    "text",
    [
        "27 Feb 2026,CARD,7.80,Corner shop\n",
        "1.000000e+00,2.500000e+00\n2.000000e+00,5.000000e+00\n",
        "a,$5.00,10%\nb,$6.00,20%\n",
        "INV001,ACME\nINV002,Bolt\n",
        "ann@example.org,red\nbob@example.org,blue\n",
        "rent,-800.50 EUR\nwage,2000 EUR\n",
        "Mon 13 Jul 2026,Leeds\nTue 14 Jul 2026,York\n",
        "pipe,12 kg\nhose,7 kg\n",
        "a,n/a,5\nb,1,6\n",
        "a,,5\nb,1,6\n",
        "2026-07-14,2000\n2026-07-15,5\n",
        "2026-07-14T08:00:00Z,a\n2026-07-15T08:00:00Z,b\n",
        "14-Jul-26,true\n15-Jul-26,false\n",
        "alice,open\nbob,open\ncara,open\n",
        "name,city\nalice,Leeds,x\nbob,York,y\n",
        "id,v\n1,2\n2,3,4\n3,4,5\n4,5,6\n",
        "Account,1234\nday,amount\n2026-07-01,1\n",
        "Name,A PERSON\nAccount,1234\n\nday,amount\n2026-07-01,1\n2026-07-02,2\n",
    ],
)
def test_a_row_of_data_is_never_taken_for_it(text):
    with pytest.raises(SettingNeeded) as refusal:
        header_row(text)
    assert list(refusal.value.choices) == ["header_row"]


def test_one_declared_name_in_a_title_or_in_the_data_does_not_move_it():
    assert header_row("Amount\nday,shop,amount\n2026-07-01,a,1\n", "amount") == 2
    assert header_row("who,role\nalice,owner\nbob,guest\n", "owner") == 1


def test_rows_that_grow_wider_are_quarantined_as_when_declared(landing):
    table = landing().put("a.csv", WIDENS).sync()
    assert (list(table.types()), len(table.rows()), len(table.quarantined())) == (["site", "state"], 5, 15)


@pytest.mark.parametrize(
    "text", ["Name,Ort\nAnna,Köln\n", "miasto,kraj\nŁódź,Polska\n", "Kunde,Ort\nK1,Bonn\nK2,Ulm\n"]
)
def test_a_header_above_words_needs_no_warning_if_something_sets_it_apart(text):
    assert find_header(list(csv.reader(text.splitlines())), TableSpec("t"))[2] == []


@pytest.mark.parametrize(
    "text", ["a,pending,5\nb,1,6\n", "alice,Leeds\nbob,York\ncara,Hull\n", "ann,n/a\nbob,5\ncy,6\n"]
)
def test_a_header_that_may_be_data_warns_until_it_is_confirmed(landing, text):
    table = landing().put("a.csv", text)
    assert "set header_row" in table.failed()["uncertain_reading"].detail
    table.declare(header_row=1)
    assert table.failed() == {}
