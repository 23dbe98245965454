"""Adding checks to dbt's YAML files changes nothing else in them."""

import textwrap
from pathlib import Path

import pytest
import yaml

from orchestration.core.folder import WorkspaceFolder
from orchestration.drills.suggest import files
from orchestration.drills.suggest.files import ProjectFiles
from orchestration.drills.suggest.proposal import Missed, Proposal, choose_few
from orchestration.drills.suggest.yaml_edit import LayoutError, merged
from orchestration.errors import WeirError
from orchestration.project.properties import nests_arguments


def on(column, test="not_null", model="orders"):
    return {"models": [{"name": model, "columns": [{"name": column, "data_tests": [test]}]}]}


def edit(text, document):
    """Lines that start with + are the ones to be added."""
    lines = textwrap.dedent(text).lstrip("\n").splitlines(keepends=True)
    before = "".join(line[1:] or "\n" for line in lines if line[0] != "+")
    after = "".join(line[1:] or "\n" for line in lines)
    for newline, bom in (("\n", ""), ("\r\n", ""), ("\r\n", "\ufeff"), ("\r", "")):
        given, wanted = (bom + each.replace("\n", newline) for each in (before, after))
        assert merged(given, document, "x.yml") == wanted
        assert merged(wanted, document, "x.yml") == wanted


def test_comments_quotes_and_the_old_spelling_stay():
    edit(
        """
         # Café ☕ 😀
         version: 2

         models:
           - name: "orders"   # 😀 the mart
             columns:
               - name: 'id'
                 tests:
                   - unique  # why
                     # and why, further
        +          - not_null

           # the next one
           - name: other
        """,
        on("id"),
    )


def test_a_new_column_follows_the_files_indentation_spelling_and_blank_lines():
    ceiling = {"ceiling": {"arguments": {"max_value": 5}}}
    edit(
        """
         models:
         -   name: orders
             config:
                 tags: [a]
             columns:
             -   name: id
                 tests: [unique]

             -   name: note
                 description: |
                     Some text.
                     # no comment
        +
        +    -   name: amount
        +        tests:
        +        -   ceiling:
        +                arguments:
        +                    max_value: 5

             description: after
        """,
        on("amount", ceiling),
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("    tests: [unique] # c", "    tests: [unique, not_null] # c"),
        ("    tests: [ 'é😀', ]", "    tests: [ 'é😀', not_null, ]"),
        ("    data_tests: []", "    data_tests: [not_null]"),
        ("    data_tests: ~", "    data_tests: [not_null]"),
        (
            "    data_tests: # none\n    quote: true",
            "    data_tests: # none\n    - not_null\n    quote: true",
        ),
        ("    tests: &t\n    - unique", "    tests: &t\n    - unique\n    - not_null"),
        ("    meta: *m\n...", "    meta: *m\n    data_tests:\n    - not_null\n..."),
        ("    description: |+\n      a\n", "    description: |+\n      a\n\n    data_tests:\n    - not_null"),
        (
            "    description: a\n      b\t# c",
            "    description: a\n      b\t# c\n    data_tests:\n    - not_null",
        ),
    ],
)
def test_each_form_of_an_entry(before, after):
    head = "---\nx: &m {a: 1}\nmodels:\n- name: orders\n  columns:\n  - name: id\n"
    assert merged(f"{head}{before}\n", on("id"), "x.yml") == f"{head}{after}\n"


@pytest.mark.parametrize(
    "text",
    ["", "# only this", "---\n", "version: 2", "models:", "models: []", '{"models": [{"name": "orders"}]}'],
)
def test_a_file_with_little_in_it(text):
    edited = merged(text, on("id"), "x.yml")
    assert yaml.safe_load(edited)["models"] == on("id")["models"]
    characters = iter(edited)
    assert all(character in characters for character in text)


def test_values_are_read_back_as_they_were():
    values = [
        "no",
        "007",
        "1e3",
        "2020-01-01",
        "a: b",
        "#",
        "it's",
        '"',
        "",
        " x",
        "é",
        "a, b",
        "*x",
        "~",
        None,
        1.5,
    ]
    test = {
        "name": "t",
        "description": "A: long # text. " * 12 + "End.",
        "expect": {"rows": [{"on": v} for v in values]},
    }
    assert yaml.safe_load(merged("version: 2\n", {"unit_tests": [test]}, "x.yml"))["unit_tests"] == [test]


SHARED = """\
models:
  - name: orders
    columns: &columns
      - name: id
  - name: refunds
    columns: *columns
"""


def proposal(path, *documents):
    return Proposal("orders", "not_null", "id", "", path, list(documents))


def test_a_list_that_an_alias_shares_is_left_alone(tmp_path):
    for model in ("orders", "refunds"):
        with pytest.raises(LayoutError):
            merged(SHARED, on("id", model=model), "x.yml")
    (path := tmp_path / "x.yml").write_text(SHARED)
    on_the_model = {"models": [{"name": "orders", "data_tests": ["x"]}]}
    texts = ProjectFiles(WorkspaceFolder(tmp_path, tmp_path)).edited([proposal(path, on("id"), on_the_model)])
    assert texts[path] == SHARED.replace("  - name: refunds", "    data_tests:\n      - x\n  - name: refunds")


def test_files_are_written_all_or_none(tmp_path, monkeypatch):
    (tmp_path / "real.yml").write_text("models:\n")
    (tmp_path / "real.yml").chmod(0o640)
    (tmp_path / "a.yml").symlink_to("real.yml")
    project = ProjectFiles(WorkspaceFolder(tmp_path, tmp_path))
    texts = project.edited(proposal(tmp_path / f"{name}.yml", on("id")) for name in "abc")

    def full_at_c(path, content, write=files.write_atomically):
        if path.name == "c.yml":
            raise OSError(28, "No space left on device")
        write(path, content)

    with monkeypatch.context() as patch, pytest.raises(WeirError, match="No space left"):
        patch.setattr(files, "write_atomically", full_at_c)
        project.write(texts)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(
        ["a.yml", "real.yml"], "models:\n"
    )

    project.write(texts)
    assert (tmp_path / "a.yml").is_symlink()
    assert (tmp_path / "real.yml").stat().st_mode & 0o777 == 0o640
    assert yaml.safe_load((tmp_path / "c.yml").read_text()) == {"version": 2} | on("id")
    with pytest.raises(WeirError, match="changed while"):
        project.write(texts)


def test_few_checks_are_chosen_and_plain_ones_first():
    a, b, c, d = (Missed("m", name) for name in "abcd")
    idle = Missed("m", "idle", has_effect=False)

    def check(test, *catches, needs_weir=False):
        return Proposal("m", test, "", "", Path(), [], needs_weir=needs_weir, catches=list(catches))

    weirs, plain, unit = (
        check("key_unique", a, needs_weir=True),
        check("unique", a),
        check("unit_test", a, b, c),
    )
    assert choose_few([weirs, plain, check("not_null", idle)], [a, idle]) == [plain]
    assert choose_few([check("not_null", a, b), unit], [a, b, c, d]) == [unit]


@pytest.mark.parametrize(
    ("tests", "is_nested"),
    [
        (["unique", {"not_null": {"config": {"severity": "warn"}}}], True),
        ([{"accepted_values": {"values": [1]}}], False),
        ([{"test_name": "accepted_values", "values": [1]}], False),
        ([{"accepted_values": {"values": [1]}}, {"accepted_values": {"arguments": {"values": [2]}}}], True),
    ],
)
def test_arguments_are_nested_unless_the_project_does_without(tests, is_nested):
    assert (
        nests_arguments([{"models": [{"name": "a", "columns": [{"name": "b", "tests": tests}]}]}])
        == is_nested
    )
