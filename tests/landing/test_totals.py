"""A totals row is never summed in silence, and a row that only looks like one is not lost in silence."""

import pytest

from orchestration.landing.delivery import SAMPLE_ROWS
from tests.landing.formats import FORMATS, table, workbook

HEAD = "region,amount,other\nnorth,100.00,EUR\nsouth,200.00,EUR\n"


def test_a_totals_row_with_other_cells_filled_is_quarantined_in_every_format(landing):
    rows = table(
        ["region", "amount", "currency"], ["north", 100, "EUR"], ["south", 200, "EUR"], ["Total", 300, "EUR"]
    )
    landed = landing({"amount": "decimal(12,2)"})
    for suffix in FORMATS:
        landed.put(f"a.{suffix}", rows)
    assert landed.failed()["quarantined_share"].blocking
    assert landed.values("amount") == [100, 200] * len(FORMATS)
    landed.declare({"amount": "decimal(12,2)"}, totals_rows="keep")
    assert (landed.failed(), sum(landed.values("amount"))) == ({}, 600 * len(FORMATS))


@pytest.mark.parametrize(
    ("content", "amounts", "quarantined"),
    [
        (HEAD + "Total,3,100%\n", [100, 200], 1),
        (HEAD + "Total (EUR),7,\n", [100, 200], 1),
        *((HEAD + f"{word},300,EUR\n", [100, 200], 1) for word in ("Razem", "Итого", "合計", "Total_all")),
        (HEAD + "TOTAL SALES,300.01,EUR\n", [100, 200], 1),
        (HEAD + "Total,300,EUR\n\nSource: ledger,,\nPrinted,on Monday,", [100, 200], 3),
        (HEAD + "Total,300,EUR\nSource: ledger", [100, 200], 2),
        (
            HEAD + "Subtotal,300,EUR\neast,1,EUR\nwest,2,EUR\nWest Total,3,EUR\nGrand Total,303,EUR\n",
            [100, 200, 1, 2],
            3,
        ),
        ("region,amount\nTotal,3\nnorth,1\nsouth,2\n", [1, 2], 1),
        ("day,region,amount\n2026-07-01,n,1\n2026-07-01,s,2\n2026-07-01,Total,3\n", [1, 2], 1),
        ("day;amount\n14.07.2026;1.000,5\n15.07.2026;2\nSumme;1.002,5\n", [1000.5, 2], 1),
        ("k,amount\n" + "a,1\n" * SAMPLE_ROWS * 2 + "Subtotal,2000\n" + "a,1\n" * 2000, [1] * 4000, 1),
        *(
            (f"k,amount\na,1\nb,2\n{part},3\nc,5\nd,6\n{part},11\n{whole},14\n", [1, 2, 5, 6], 3)
            for part, whole in (
                ("小計", "総計"),
                ("Nord Ergebnis", "Gesamtergebnis"),
                ("Юг Итог", "Общий итог"),
            )
        ),
        ("k,amount\nRazem,2000\n" + "a,1\n" * 2000, [1] * 2000, 1),
    ],
    ids=range(18),
)
def test_totals_and_their_footnotes_stay_out_of_the_table(landing, content, amounts, quarantined):
    landed = landing().put("a.csv", content).sync()
    assert (landed.values("amount"), len(landed.quarantined())) == (amounts, quarantined)
    assert "set totals_rows to keep" in landed.notes


def test_a_workbooks_footnote_is_quarantined_until_footer_rows_leaves_it_out(landing):
    rows = [
        ["region", "amount"],
        ["north", 100],
        ["south", 200],
        ["Total", 300],
        [],
        ["Source: sales ledger"],
    ]
    landed = landing().put("a.xlsx", workbook(rows)).sync()
    assert landed.quarantined("raw") == [("Total,300",), ("Source: sales ledger,",)]
    landed.declare(footer_rows=2)
    assert (landed.failed(), landed.values("amount")) == ({}, [100, 200])


def test_the_end_of_a_large_parquet_file_is_searched(landing):
    select = "select if(range = 20000, 'Total', 'a') as k, if(range = 20000, 20000, 1) as v from range(20001)"
    assert landing().parquet("a.parquet", select).sync().fetch("select sum(v) from landing.readings") == [
        (20000,)
    ]


@pytest.mark.parametrize(
    ("rest", "warns"),
    [
        ("Total,55,EUR\n", True),
        ("Total,55,EUR\neast,1,EUR\n", True),
        ("Total Energies,200,EUR\neast,1,EUR\n", False),
    ],
)
def test_a_shop_called_total_lands(landing, rest, warns):
    landed = landing().put("a.csv", HEAD + rest)
    failed = landed.failed()
    assert {name: result.severity for name, result in failed.items()} == (
        {"uncertain_reading": "warn"} if warns else {}
    )
    assert landed.values("region")[2].startswith("Total")


@pytest.mark.parametrize(
    ("rest", "warns"),
    [
        (",300,\n", True),
        ("All regions,300,EUR", True),
        ("east,-50,EUR\nCompany,250,EUR\n\n", True),
        ("east,1,EUR\n" * SAMPLE_ROWS * 2 + f",{300 + SAMPLE_ROWS * 2},\n", True),
        (",300,\nSource: ledger,,\n", True),
        ("east,300,EUR\n", False),
        (",900,\n", False),
    ],
    ids=range(7),
)
def test_a_last_row_that_adds_up_warns_without_a_label(landing, rest, warns):
    landed = landing().put("a.csv", HEAD + rest)
    assert ["sums of the rows above" in result.detail for result in landed.failed().values()] == [
        True
    ] * warns
    landed.declare(totals_rows="keep")
    assert landed.failed() == {}


@pytest.mark.parametrize(
    ("last", "warns"), [([None, 8, 6.5], True), (["Firm", 8, 6.5], True), (["d", 8, 9.5], False)]
)
def test_an_unlabelled_total_beside_an_average_warns_in_every_format(landing, last, warns):
    landed, rows = landing(), table(["k", "n", "price"], ["a", 1, 5.5], ["b", 2, 6.5], ["c", 5, 7.5], last)
    for suffix in FORMATS:
        landed.put(f"a.{suffix}", rows)
    assert landed.sync().notes.count("read row 4, the last with numbers") == len(FORMATS) * warns


def test_an_unlabelled_total_ends_a_large_typed_file(landing):
    select = "select if(range < 6000, 1, 6000) as v, if(range < 6000, 0, 'nan'::double) as w from range(6001)"
    landed = landing().parquet("a.parquet", select).put("b.jsonl", '{"v":1}\n' * 6000 + '{"v":6000}\n')
    assert landed.sync().notes.count("read row 6001, the last with numbers") == 2


def test_a_shop_called_total_may_share_a_number_with_its_neighbour(landing):
    landed = landing().put("a.csv", "station,year,litres\nShell,2026,100\nTotal,2026,250\nBP,2026,70\n")
    assert (list(landed.failed()), landed.values("litres")) == (["uncertain_reading"], [100, 250, 70])


def test_a_workbooks_autosum_warns_until_footer_rows_leaves_it_out(landing):
    rows = [["k", "n", "v"], ["a", 1, 1.5], ["b", 4, 2.25], [None, 5, 3.75]]
    landed = landing(decimal=",").put("a.xlsx", workbook(rows))
    assert "footer_rows" in landed.failed()["uncertain_reading"].detail
    landed.declare(footer_rows=1)
    assert (landed.failed(), landed.values("v")) == ({}, [1.5, 2.25])


def test_figures_under_the_total_warn(landing):
    landed = landing().put("a.csv", HEAD + "Total,300,EUR\nAverage,150,EUR\n")
    assert "set footer_rows to 2" in landed.failed()["uncertain_reading"].detail
