"""A fault as files: a scratch landing folder, which the candidate lands as it would the real one."""

from orchestration.drills.injectors import ROWS, Fault
from orchestration.drills.local_rows import drilled_files
from orchestration.drills.target import DrillTarget
from orchestration.runs.candidate import Candidate
from orchestration.runs.session import Session
from orchestration.sql import ident, literal


def deliver(session: Session, candidate: Candidate, target: DrillTarget, fault: Fault) -> tuple[Session, int]:
    """Write a landing folder that has the fault. Returns a session that lands it, and the number of rows affected.

    Files without the period are links. Each other file becomes two in Parquet: its other periods as they
    are, and this period with the fault.
    """
    database, node = target.local, target.node
    records = candidate.ledger.files[node.name]
    corrupted = drilled_files(records, target.period)
    folder, files = candidate.database.folder / "landing", dict(session.landing_files(node))
    with_rows = f"with {ROWS} as {target.rows}"
    database.execute(f"create temp table weir_faulty as {with_rows} {fault.query}")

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
    [(affected,)] = database.fetch(f"{with_rows} select count(*) from ({fault.affected})")
    return session.with_landing(node, folder, files), int(affected)
