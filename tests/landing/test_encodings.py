"""Unicode is read as it is. Other text is Windows-1252 with a warning, until its encoding is declared."""

import random
from dataclasses import replace

import pytest

from orchestration.landing import limits
from orchestration.landing.spec import TableSpec
from orchestration.landing.text import survey

WESTERN = ["Zürich", "café", "ÉÈÀ", "€", "±3 µm", "½", "“x”", "m³", "Þórður", "1\u00a0234", "12", "north"]


@pytest.mark.parametrize(
    "encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_short_files_are_decoded_rightly(tmp_path, encoding):
    choose = random.Random(encoding).choices
    words = WESTERN if encoding == "cp1252" else [*WESTERN, "東京", "Łódź", "😀"]
    for rows in range(40):
        text = "key,value\n" + "\n".join(",".join(choose(words, k=2)) for _ in range(1 + rows % 3))
        (tmp_path / "a.csv").write_bytes(text.encode(encoding))
        with survey(tmp_path / "a.csv", TableSpec("t"), tmp_path).open() as stream:
            assert stream.read() == text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_the_first_accent_may_come_late_and_at_the_end_of_a_chunk(tmp_path, encoding):
    text = "a\n" * (limits.MIB - 1) + "xé\n"
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    with survey(tmp_path / "a.csv", TableSpec("t"), tmp_path).open() as stream:
        assert stream.read()[-3:] == "xé\n"


@pytest.mark.parametrize(
    ("word", "encoding", "shown"),
    [("Łódź", "cp1250", "£ódŸ"), ("İstanbul", "cp1254", "Ýstanbul"), ("Тоте", "cp1251", "Òîòå")],
)
def test_a_guessed_encoding_warns_with_a_word_and_the_setting(landing, word, encoding, shown):
    table = landing().put("a.csv", f"k,v\nx,{word}\n".encode(encoding))
    table.put("b.jsonl", f'{{"k": "x", "v": "{word}"}}\n'.encode(encoding))
    result = table.failed()["guessed_encoding"]
    assert (result.severity, result.detail.count(f"'{shown}'"), result.detail.count("set encoding")) == (
        "warn",
        2,
        2,
    )
    table.declare(encoding=encoding)
    table.put("c.csv", f"k,v\nx,{word}\n".encode("utf-8-sig"))
    assert (table.failed(), table.values("v")) == ({}, [word] * 3)


def test_a_note_shows_no_restricted_value(landing):
    table = landing().put("a.csv", "name,pin\nJosé,1\nZoë,2\nAnn,secret\n".encode("cp1252"))
    table.spec = replace(table.spec, restricted=("PIN",))
    assert table.sync().notes.count("'***'") == 2
    assert not any(value in table.notes for value in ("José", "Zoë", "secret"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize(
    "text",
    [
        "k,v\nZürich,1\n\x1a",
        "k,v\n\x1b[0mcafé,1\n",
        "k,v\na\0,1\n",
        "k,v\na\0,1\n" + "a,1\n" * 20000 + "é,1\n",
    ],
    ids=range(4),
)
def test_control_characters_do_not_change_the_encoding(tmp_path, encoding, text):
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    found = survey(tmp_path / "a.csv", TableSpec("t"), tmp_path)
    with found.open() as stream:
        assert (stream.read(), len(found.notes)) == (text, encoding == "cp1252" and not text.isascii())


def test_text_with_zero_bytes_is_not_taken_for_utf_16_in_silence(landing):
    table = landing().put("a.csv", "key\0,value\nZürich\0,café\n".encode("cp1252"))
    assert "set encoding" in table.failed()["guessed_encoding"].detail
    table.declare(encoding="cp1252")
    assert (table.failed(), table.values("value")) == ({}, ["café"])
