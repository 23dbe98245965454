"""Help, mistaken arguments, advice and the terminal."""

import os
import pty
import shlex
import subprocess

import pytest
import typer.main

from orchestration.cli.main import app
from tests.support import BIN, ROOT, Space


def commands(group, path=()):
    for name, command in group.commands.items():
        yield from (
            commands(command, (*path, name)) if hasattr(command, "commands") else [((*path, name), command)]
        )


COMMANDS = dict(commands(typer.main.get_command(app)))


def test_every_command_is_documented_and_accepts_its_example():
    manual = (ROOT / "docs/cli.md").read_text()
    for path, command in COMMANDS.items():
        words = shlex.split(command.epilog)
        assert words[: 2 + len(path)] == ["Example:", "weir", *path]
        command.make_context(path[-1], words[2 + len(path) :])
        assert f"`{path[0]}" in manual, path


def test_backfill_takes_the_flags_of_run(published_sample):
    run, backfill = (
        {flag for p in COMMANDS[name,].params for flag in p.opts} for name in ("run", "backfill")
    )
    assert run - backfill == {"--period"}
    done = published_sample.weir("backfill", "2026-03", "--select", "screened", "--dry-run", "--json")
    assert done.json["built"] == {"screened": ["2026-03"]}


@pytest.mark.parametrize(
    ("arguments", "cause", "fix"),
    [
        (["run", "--bogus"], "--bogus", "weir run --help"),
        (["rnu"], "rnu", "weir --help"),
        (["transform", "show"], "Missing argument", "weir transform show --help"),
        (["history", "--limit", "x"], "--limit", "weir history --help"),
        (["status", "-C", "demo"], "-C", "weir -C DIR status"),
        (["query", "select", "1"], "extra argument", "quotes"),
    ],
)
def test_mistaken_arguments_give_one_json_document(tmp_path, arguments, cause, fix):
    done = Space(tmp_path).weir(*arguments, "--json", status=2)
    assert cause in done.json["error"]["cause"]
    assert fix in done.json["error"]["fix"]
    assert done.err.startswith(f"error: {done.json['error']['cause']}")


def test_no_arguments_print_the_help(tmp_path):
    assert Space(tmp_path).weir("transform", status=2).err.startswith("Usage: weir transform")


def test_a_folder_within_a_workspace_points_at_it(tmp_path):
    Space.of(tmp_path / "dbt_project", {"models/a.sql": "select 1"})
    (tmp_path / "landing").mkdir()
    assert "`weir -C .`" in Space("dbt_project/models").weir("history", status=2, cwd=tmp_path).err
    assert "`weir -C .`" in Space("dbt_project").weir("history", cwd=tmp_path).err
    assert Space(".").weir("history", cwd=tmp_path).err == ""


def test_advice_can_be_pasted_where_the_command_was_typed(tmp_path):
    Space.of(tmp_path / "my shop", {"models/orders.sql": "select 7 as id"})
    [advice] = Space("my shop").weir("run", "--json", cwd=tmp_path).json["next"]
    _, *arguments = shlex.split(advice.partition(": ")[2])
    assert subprocess.check_output([BIN / "weir", *arguments], cwd=tmp_path, text=True).split() == ["id", "7"]


@pytest.mark.parametrize(
    ("request_", "answer"),
    [
        ({"_WEIR_COMPLETE": "source_bash"}, "complete -o default -F _weir_completion weir"),
        ({"_WEIR_COMPLETE": "source_zsh"}, "compdef _weir_completion weir"),
        ({"_WEIR_COMPLETE": "complete_bash", "COMP_WORDS": "weir ba", "COMP_CWORD": "1"}, "backfill"),
        ({"_WEIR_COMPLETE": "complete_zsh", "_TYPER_COMPLETE_ARGS": "weir backfill --dr"}, "--dry-run"),
    ],
)
def test_shell_completion(tmp_path, request_, answer):
    assert answer in Space(tmp_path).weir(env=os.environ | request_).out


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_colour_unless_no_color_is_set(published_sample, no_color):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": no_color}
    command = [BIN / "weir", "-C", published_sample.root, "query", "select 1 as heading"]
    subprocess.run(command, stdout=theirs, stderr=theirs, env=environment, check=True)
    shown = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"heading" in shown
    assert (b"\x1b[" in shown) == (not no_color)
