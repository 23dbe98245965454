"""A fault as files: a scratch landing folder, which the candidate lands as it would the real one."""

import copy
from pathlib import Path

from orchestration.core.project import Node
from orchestration.drills.injectors import ROWS, Fault
from orchestration.drills.local_rows import drilled_files
from orchestration.drills.target import DrillTarget
from orchestration.runs.candidate import Candidate
from orchestration.runs.session import Session
from orchestration.sql import ident, literal


def deliver(candidate: Candidate, target: DrillTarget, fault: Fault) -> int:
    """Point the candidate at a folder that has the fault. Returns the number of rows affected.

    Files without the period are links. Each other file becomes two in Parquet: its other periods as they
    are, and this period with the fault.
    """
    session, database, node = candidate.session, target.local, target.node
    records = candidate.ledger.files[node.name]
    corrupted = drilled_files(records, target.period)
    folder, files = candidate.database.folder / "landing", dict(session.landing_files(node))
    sound = f"with {ROWS} as {target.rows}"
    database.execute(f"create temp table weir_faulty as {sound} {fault.query}")

    def write(file: str, suffix: str, rows: str, renamed: dict[str, str]) -> None:
        brought = {column["name"].lower() for column in records[file]["columns"]}
        names = [name for name, _ in target.table.columns if name.lower() in brought]
        columns = ", ".join(f"{ident(name)} as {ident(renamed.get(name, name))}" for name in names)
        query = f"select {columns} from {rows} and _file = {literal(file)} order by _row"
        database.execute(f"copy ({query}) to {literal(folder / (file + suffix))} (format parquet)")
        files[file + suffix] = "drill"

    for file in list(files):
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        if file not in corrupted:
            (folder / file).symlink_to(session.landing_folder(node) / file)
            continue
        del files[file]
        if target.period and len(records[file]["rows"]) > 1:
            write(file, ".0.parquet", f"{node.relation} where not coalesce({target.within}, false)", {})
        write(file, ".1.parquet", "weir_faulty where true", fault.renamed)
    database.execute("drop table weir_faulty")
    candidate.session = _redirected(session, node, folder, files)
    return int(database.fetch(f"{sound} select count(*) from ({fault.affected})")[0][0])


def _redirected(session: Session, node: Node, folder: Path, files: dict[str, str]) -> Session:
    """The session, with one landing table's files elsewhere. It shares the parsed project."""

    class Redirected(Session):
        def landing_folder(self, other: Node) -> Path:
            return folder if other.name == node.name else session.landing_folder(other)

        def landing_files(self, other: Node) -> dict[str, str]:
            return files if other.name == node.name else session.landing_files(other)

    redirected = copy.copy(session)
    redirected.__class__ = Redirected
    return redirected
