"""Follows a page of the manual as a reader would, and compares what each command prints with the page.

- A block with `title="PATH"` is written to that file.
- A `diff` block is applied to the file that its title or its first line, `--- PATH`, names.
- In a `console` block, each line that starts with `$` is run in a shell. The lines under it are its output, in
  which `...` stands for any text. It must exit with 0, or with the status in a comment such as `# exits with 1`.
  Output that starts with `error` is read from standard error, and means a status of 2.
"""

import os
import re
import subprocess

from tests.support import BIN, ROOT, Space

BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def follow(page, folder, exact=True):
    """Do all that `docs/<page>` says, starting in `folder`."""
    assert list(steps(page, folder, exact)), f"{page} has no commands"


def steps(page, folder, exact=True):
    """As `follow`, but yield each command once it has run, so that a test can look at the workspace."""
    for kind, path, text in BLOCK.findall((ROOT / "docs" / page).read_text()):
        if kind == "diff":
            apply_diff(Space(folder), path, text)
        elif path:
            Space(folder).write(path, text)
        elif kind == "console":
            for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                command, _, shown = step.partition("\n")
                if command.startswith("cd "):
                    folder = folder / command.removeprefix("cd ")
                else:
                    execute(command, shown, folder, exact)
                yield command


def apply_diff(space, path, text):
    lines = text.splitlines()
    path = path or lines.pop(0).removeprefix("--- ")
    old, new = ("\n".join(line[1:] for line in lines if line[0] in (sign, " ")) for sign in "-+")
    space.edit(path, old, new)


def execute(command, shown, folder, exact):
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        command, shell=True, cwd=folder, env=environment, capture_output=True, text=True, timeout=600
    )
    fails = shown.startswith("error")
    stated = re.search(r"# exits with (\d)", command)
    transcript = f"$ {command}\n{done.stdout}{done.stderr}"
    assert "Traceback" not in done.stderr, transcript
    assert done.returncode == (int(stated[1]) if stated else 2 if fails else 0), transcript
    printed = done.stderr[done.stderr.find("error") :] if fails else done.stdout
    assert matches(shown, printed, exact), transcript


def matches(shown, printed, exact=True):
    """Whether `printed` is what a page shows. Unless `exact`, it need only hold the shown lines, in order."""
    if exact:
        pattern = ".*".join(map(re.escape, re.split(r"\.\.\.\n?", shown)))
        return bool(re.fullmatch(pattern, printed, re.DOTALL))
    lines = (
        ".*".join(re.escape(part.strip()) for part in " ".join(line.split()).split("..."))
        for line in shown.splitlines()
    )
    return bool(re.search(r"[\s\S]*".join(lines), re.sub(" +", " ", printed)))
