"""Executes docs/transform-walkthrough.md."""

import re
import shlex

from orchestration.defs.location import build_definitions
from tests.support import ROOT

BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def schedules(space):
    found = build_definitions(space.workspace).schedules
    return {item.name: item.cron_schedule for item in found if item.name.startswith("transform_")}


def test_the_walkthrough_does_what_it_shows(sample):
    scheduled = {}
    for kind, path, text in BLOCK.findall((ROOT / "docs" / "transform-walkthrough.md").read_text()):
        if kind == "yaml":
            sample.write(path, text)
        elif kind == "diff":
            sample.edit(path, *(line[1:] for line in text.splitlines()))
        for command, shown in re.findall(r"^\$ weir (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
            fails = shown.startswith("error")
            done = sample.weir(*shlex.split(command), status=2 if fails else 0)
            output = done.err[done.err.find("error") :] if fails else done.out
            pattern = ".*".join(map(re.escape, re.split(r"\.\.\.\n?", shown)))
            assert re.fullmatch(pattern, output, re.DOTALL), f"weir {command}\n{output}"
            if command.startswith("transform") and command.endswith("slow_orders") and not fails:
                scheduled[command.split()[1]] = schedules(sample)
    assert scheduled["run"] == scheduled["retire"] == {}
    assert scheduled["promote"] == {"transform_slow_orders_schedule": "0 6 * * mon-fri"}
