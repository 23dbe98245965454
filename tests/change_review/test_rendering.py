import html
import re
from dataclasses import replace
from decimal import Decimal

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from orchestration.cli.change_review import print_review
from orchestration.report.change_review import write_review_page
from orchestration.runs.change_review import ChangeReview, TableDiff, figures, to_markdown
from orchestration.runs.change_review.markdown import MARKER
from orchestration.runs.change_review.results import (
    CheckChange,
    ColumnDiff,
    Edit,
    ReachedExposure,
    RowChanges,
)
from tests.change_review.shop import HOSTILE

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def review_of(text, models=1, columns=1):
    """A review in which every name and value is `text`."""
    names = [f"{text}{n or ''}" for n in range(columns)]
    row = {"change": "changed", "before": dict.fromkeys(names, 1), "after": dict.fromkeys(names, text)}
    entry = TableDiff(
        text, "changed", "rule", [text], key=[text], key_source="tested", served="leaf", owner=text
    )
    entry.periods, entry.values = [RowChanges("", changed=1)], [row | {"columns": names}]
    entry.columns = [ColumnDiff(name, None, 1, 1, 2, periods={""}) for name in names]
    return ChangeReview(
        [replace(entry, model=f"{text}{n or ''}") for n in range(models)],
        [ReachedExposure(text, "dashboard", text, text, [text])] * models,
        edits=[Edit(text, text, "changed", patch=[f"+{text}"] * columns)] * models,
        unchecked=names * models,
        check_changes=[CheckChange(text, text, "loosened", [text])] * models,
    )


def tags(markdown):
    return re.findall(r"</?\w+", GITHUB.render(markdown))


@given(st.text("`|\\<>&*_[]()!#@~$:/.-w a\n\r", min_size=1, max_size=12).map("x{}y".format))
@example(HOSTILE)
@example("```\n</details>\n# www.example.com :smile:")
def test_data_stays_text_in_markdown(text):
    markdown = to_markdown(review_of(text), title=text)
    assert tags(markdown) == tags(to_markdown(review_of("plain")))
    page = GITHUB.render(markdown)
    shown = text.replace("\n", "\\n").replace("\r", "\\r")
    assert shown in [html.unescape(c).replace("\u200d", "") for c in re.findall("<code>(.*?)</code>", page)]
    assert not re.search(r"[@#]\w", re.sub(r"(?s)<code.*?</code>", "", page))


@pytest.mark.parametrize(("text", "models", "columns"), [("orders", 400, 30), ("\U0001f600<" * 300, 40, 40)])
def test_markdown_fits_a_comment_however_large_the_change(text, models, columns):
    markdown = to_markdown(review_of(text, models, columns))
    assert markdown.startswith(MARKER)
    assert len(markdown.encode()) <= 60_000
    assert markdown.count("<details>") == markdown.count("</details>") < models
    assert f"{models} tables differ. {models} checks were removed or loosened." in markdown
    assert "#### Served numbers" in markdown
    assert "There is no room here for the details of" in markdown


def test_a_review_of_no_change_is_one_line(capsys):
    print_review(ChangeReview(), "From generation 1 to generation 2")
    assert capsys.readouterr().out == "From generation 1 to generation 2: no table differs.\n"


def test_the_terminal_starts_with_the_served_numbers(reviews, capsys):
    print_review(reviews.apart)
    text = capsys.readouterr().out
    assert " ".join(text.splitlines()[4].split()) == (
        "sum of by_item.cost 60 84 +24 (+40%) the edit +12 (+20%), the delivery +12 (+16.7%)"
    )
    assert "x.example" not in text + to_markdown(reviews.apart)
    print_review(review_of("a\x1b[2Jb"))
    assert "\x1b" not in capsys.readouterr().out


def test_the_page_shows_data_as_text(reviews, browser, tmp_path):
    write_review_page(reviews.apart, tmp_path / "review.html", HOSTILE)
    page = browser.new_page()
    page.goto((tmp_path / "review.html").as_uri())
    assert page.inner_text("h1") == HOSTILE
    assert page.locator("img, a, script").count() == 0
    assert page.locator("tbody tr").first.locator("td").all_inner_texts()[:3] == [
        "sum of by_item.cost",
        "60",
        "84",
    ]
    assert "x.example" not in page.content()
    page.close()


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (1672.0, 2006.4000000000003, "+334.4 (+20%)"),
        (-10, -5, "+5 (+50%)"),
        (0, 3, "+3"),
        (10**38, 10**38 + 1, "+1 (+1e-36%)"),
        (Decimal("1" * 36 + ".10"), Decimal("1" * 36 + ".11"), "+0.01 (+9e-36%)"),
        (0.1 + 0.2, 0.3, "0"),
        (1.0, float("nan"), ""),
        ("***", "***", ""),
    ],
)
def test_a_difference_is_exact(before, after, expected):
    assert figures.difference(before, after) == expected


def test_values_that_differ_are_not_written_alike():
    old, new = figures.value_pair("x" * 500 + "a", "x" * 500 + "b")
    assert (old[-2:], new[-2:], len(old) < 60) == ("xa", "xb", True)
    assert figures.value_pair(None, "NULL") == ("NULL", "'NULL'")
    assert (
        figures.null_share(ColumnDiff("c", null_share_before=0.999999, null_share_after=1))
        == "99.9999% -> 100%"
    )
