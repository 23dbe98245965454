"""The undocumented behaviour of Typer that `cli.main` relies on. If an upgrade breaks one of these, start here."""

import pytest
import typer

from orchestration.cli.main import app


def refusal(*arguments):
    with pytest.raises(typer.BadParameter.__base__) as raised:
        app(list(arguments), prog_name="weir", standalone_mode=False)
    return raised.value


def test_every_usage_error_has_the_base_of_bad_parameter_and_knows_its_command():
    assert typer.BadParameter.__base__.__name__ == "UsageError"
    mistakes = [["history", "--bogus"], ["history", "--limit", "x"], ["query"], ["rnu"]]
    paths = [refusal(*words).ctx.command_path for words in mistakes]
    assert paths == ["weir history", "weir history", "weir query", "weir"]


def test_the_errors_that_get_their_own_advice_can_be_told_apart():
    assert type(refusal("transform")).__name__ == "NoArgsIsHelpError"
    assert refusal("status", "-C", "demo").option_name == "-C"
    assert refusal("query", "select", "1").message.startswith("Got unexpected extra argument")


def test_an_exit_is_returned_as_its_status():
    assert app(["--version"], standalone_mode=False) == 0
