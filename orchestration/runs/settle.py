"""Shows, where it can, that dbt's next run of an incremental model would change nothing.

dbt runs such a model every time, and its SQL may then differ from the SQL that has just run. So that SQL is
compiled against the candidate, and its rows are compared with the table's. Without this proof the model stays
stale until a run leaves its table as it was.
"""

from orchestration.core.ledger import Table
from orchestration.core.project import Node
from orchestration.engines.database import Database, DatabaseError
from orchestration.engines.period_column import measure
from orchestration.errors import BuildError
from orchestration.project.invocation import Event, EventKind
from orchestration.project.manifest import Entry
from orchestration.runs.candidate import Candidate
from orchestration.runs.observer import Observer
from orchestration.runs.read_marks import Subject
from orchestration.sql import ident
from orchestration.sql.reads import find_reads
from orchestration.sql.statements import only_reads

_STATELESS = ("table", "view", "seed", "function", "table_function")
_BY_KEY = (None, "default", "delete+insert", "merge")
_PLAIN_MERGE_SETTINGS = ("merge_update_columns", "merge_exclude_columns")


def builds_on_itself(node: Node, entry: Entry) -> bool:
    """Whether running it twice on the same inputs may give another table than running it once."""
    if node.materialized == "snapshot":
        return node.has_hooks
    is_exempt = node.microbatch or "transform" in node.settings or node.refresh == "inputs"
    return not (node.materialized in _STATELESS or is_exempt or entry.config("full_refresh") is True)


def settle(candidate: Candidate, built: list[Node]) -> None:
    ledger, database = candidate.ledger, candidate.database
    nodes = {
        node.unique_id: node
        for node in built
        if (node.materialized, node.language) == ("incremental", "sql")
        and not node.definition.own_statements
        and ledger.seen[node.name].marks.get(f"node {node.name}")
        not in (None, ledger.tables[node.name].checksum)
    }
    if not nodes:
        return

    def refuse_effects(subject: Subject, sql: str) -> None:
        if not only_reads(sql, database.dialect.name):
            raise BuildError(f"Compiling {subject.name} would change the database.")

    subjects = {id_: Subject(n.name, n.definition, tuple(n.parents), n) for id_, n in nodes.items()}
    with candidate.invocation(nodes) as invocation:
        observer = Observer(candidate, invocation, subjects, refuse_effects)

        def keep_sql(event: Event) -> None:
            # Lineage learns of the incremental branch before it first runs.
            if event.kind == EventKind.EXECUTING and event.unique_id in nodes:
                with observer.lock:
                    observer.keep_sql(event.unique_id, invocation.edits.entry(event.unique_id).code or "")

        outcomes = observer.run("compile", keep_sql)
    for unique_id, node in nodes.items():
        outcome, reading = outcomes.get(unique_id), observer.readings[unique_id]
        if outcome is None or outcome.status != "success" or not outcome.sql:
            continue
        reading.sql(outcome.sql)
        table = ledger.tables[node.name]
        with candidate.in_project_folder():
            is_settled = _changes_nothing(database, node, table, outcome.sql)
        if not is_settled and _only_appends(node, table, outcome.sql, database.dialect.name):
            candidate.notices.append(
                f"{node.name} has no key and no filter, so as in dbt every run adds its rows again. "
                "With `meta.weir.refresh: inputs` it adds them only when an input changes."
            )
        if is_settled:
            seen = ledger.seen[node.name]
            seen.marks = reading.seen().marks | {
                k: v for k, v in seen.marks.items() if k != f"node {node.name}"
            }
            candidate.planner.record_again(node)


def _only_appends(node: Node, table: Table, sql: str, dialect: str) -> bool:
    reads_itself = any(
        read.name.lower() == table.identifier.lower() for read in find_reads(sql, dialect).tables
    )
    return not (reads_itself or node.config.get("unique_key") or node.definition.asks_database)


def _changes_nothing(database: Database, node: Node, table: Table, sql: str) -> bool:
    """It returns no rows, or exactly the rows that it would replace by their key."""
    query = f"(\n{sql}\n)"
    try:
        if sorted(name.lower() for name, _ in database.columns(query)) != sorted(
            n.lower() for n, _ in table.columns
        ):
            return False
        typed = ", ".join(
            f"cast({ident(n)} as {database.type(type_)}) as {ident(n)}" for n, type_ in table.columns
        )
        incoming = f"(select {typed} from {query} as incoming)"
        [found] = measure(database, incoming, table.columns).values()
        if not found.rows or not (key := replacement_key(node, table)):
            return not found.rows
        same = " and ".join(f"incoming.{ident(name)} = kept.{ident(name)}" for name in key)
        is_replaced = f"exists (select 1 from {incoming} as incoming where {same})"
        replaced = f"(select * from {table.relation} as kept where {is_replaced})"
        return [found] == list(measure(database, replaced, table.columns).values())
    except DatabaseError:
        return False


def replacement_key(node: Node, table: Table) -> list[str]:
    """The columns by which the strategy replaces rows, if that is all that it does."""
    given = node.config.get("unique_key") or []
    key = [name.strip().strip('"') for name in (given.split(",") if isinstance(given, str) else given)]
    settings = [k for k in node.config if k.startswith("merge_") or k.endswith("predicates")]
    is_plain = node.config.get("incremental_strategy") in _BY_KEY and set(settings) <= set(
        _PLAIN_MERGE_SETTINGS
    )
    return key if is_plain and all(map(table.type_of, key)) else []
