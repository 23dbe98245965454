"""The marks of all that one model, check or set of hooks reads in one run, taken just before it reads."""

import re
from dataclasses import dataclass

from orchestration.core.file_hashes import Stamp
from orchestration.core.ledger import Seen
from orchestration.core.project import Definition, Node
from orchestration.project.guards import TableNames
from orchestration.runs.candidate import Candidate
from orchestration.runs.outside import ALWAYS, like
from orchestration.sql.reads import Reads, find_reads
from orchestration.sql.statements import TableRead, Write

_SETS_ZONE = re.compile(r"\bset\s+(?:\w+\s+)?\"?time\s*zone\b", re.IGNORECASE)


@dataclass(frozen=True)
class Subject:
    name: str
    """Its key in `Ledger.seen`."""
    definition: Definition
    parents: tuple[str, ...] = ()
    node: Node | None = None


class ReadMarks:
    def __init__(self, candidate: Candidate, names: TableNames, subject: Subject) -> None:
        self._candidate, self._names, self.subject = candidate, names, subject
        self._marks: dict[str, str] = {}
        self._stamps: dict[str, dict[str, Stamp]] = {}
        self._made: set[str] = set()
        self._unwatched: dict[str, str] = {}
        """Tables that weir does not know, unless a header or a pre-hook turns out to make them."""
        self._expanded: set[str] = set()
        # A transform's own tables, such as its watermarks, are written so that a second run adds nothing.
        self._keeps_own_state = bool(subject.node and "transform" in subject.node.settings)
        self.writes: list[Write] = []
        """To tables other than its own, and not yet entered in the ledger."""
        self.defines_functions = False
        self.drops_many = False
        self._written_files: set[str] = set()
        self.has_effects = False
        self.is_executing = False
        """Its Jinja has been compiled, and its materialization is running."""

    def add(self, key: str) -> None:
        if key not in self._marks:
            self._marks[key] = self._candidate.outside.mark(key)

    def always(self, reason: str) -> None:
        if not any(key.startswith(ALWAYS) for key in self._marks):
            self.add(f"{ALWAYS} {reason}")

    def file(self, pattern: str) -> None:
        if "://" not in pattern and pattern not in self._stamps:
            self._stamps[pattern] = self._candidate.outside.now.files.stamps(pattern)
            self.add(f"file {pattern}")
            if not self._stamps[pattern]:
                self.always(f"it reads {pattern}, which weir cannot find")

    def sql(self, sql: str) -> bool:
        """Note a script. Returns whether its rows could change while the warehouse does not."""
        reads = find_reads(sql, self._candidate.database.dialect.name)
        if _SETS_ZONE.search(sql):
            self._candidate.zone_was_set = True
        self.defines_functions |= reads.defines_functions
        self.drops_many |= reads.drops_many
        self.has_effects |= bool(reads.writes or reads.written_files) or reads.defines_functions
        self._written_files.update(reads.written_files)
        for body in () if self.subject.name.startswith("on-run-") else reads.function_bodies:
            # A temporary macro is for the node that defines it, and weir's connection never sees it.
            self.sql(body)
        for write in reads.writes:
            self._write(write)
        for schema, name in reads.catalog:
            self.lookup(schema, name)
        for pattern in reads.files:
            self.file(pattern)
        elsewhere = [not self._table(read) for read in reads.tables]
        return any([self._volatile(reads), *elsewhere, *reads.files, *map(self._call, sorted(reads.calls))])

    def lookup(self, schema: str, name: str) -> None:
        node, name = self.subject.node, name.lower()
        is_own = node is not None and name == node.identifier.lower()
        # dbt itself looks for a model's table, in `is_incremental()` and as it builds.
        is_by_dbt = self.is_executing or not self.subject.definition.asks_database
        if (
            self._keeps_own_state
            or "__dbt_" in name
            or (is_own and node and (node.keeps_history or is_by_dbt))
        ):
            return
        if self._candidate.database.engine.capabilities.holds_every_table:
            self.add(f"catalog {schema.lower()}.{name}")
            return
        # The schema is the candidate's own, and a table outside the project could appear at any time.
        self.add(f"catalog %.{name}")
        tables = self._candidate.ledger.tables.values()
        if "%" in name or not (
            is_own or any(t.stored and like(name).fullmatch(t.identifier.lower()) for t in tables)
        ):
            self.always("it looks for tables that are not the project's")

    def seen(self) -> Seen:
        """Call it once the subject has run."""
        definition, node = self.subject.definition, self.subject.node
        for name in sorted(self._unwatched.keys() - self._made):
            self.always(f"it reads {self._unwatched[name]}, which weir cannot watch")
        for path in sorted(self._written_files):
            if "://" in path:
                self.always("it writes a remote file")
            elif path not in self._stamps:
                # The file is as it was left here only until a blocked run, or anything else, writes it.
                self._marks[f"file {path}"] = self._candidate.outside.mark(f"file {path}")
        # Hooks that only log may read the time as they like.
        if definition.unknown and (self.has_effects or not self.subject.name.startswith("on-run-")):
            self.always(definition.unknown)
        if (
            definition.reads_refresh_flag
            and self._candidate.full_refresh
            and not (node and node.keeps_history)
        ):
            self.always("it was last built under --full-refresh, which its Jinja reads")
        refresh = node.refresh if node else None
        if refresh:
            self._marks = {k: v for k, v in self._marks.items() if not k.startswith((ALWAYS, "date "))}
        if refresh == "daily":
            self.add(f"date {self._candidate.project.profile.zone}")
        elif refresh == "always":
            self.always("its meta.weir.refresh says so")
        files = self._candidate.outside.now.files
        for pattern in (
            pattern for pattern, stamps in self._stamps.items() if files.stamps(pattern) != stamps
        ):
            # Nobody knows which bytes were read, so no state of the file may pass for them.
            self._marks[f"file {pattern}"] = ""
        return Seen(definition.version, dict(self._marks))

    def _volatile(self, reads: Reads) -> bool:
        if reads.untracked:
            self.always(f"it reads {reads.untracked}, which weir cannot watch")
        elif reads.random:
            self.always("its SQL draws random values")
        elif reads.time:
            self.always("its SQL reads the time of day")
        elif reads.clock and self._candidate.zone_was_set:
            self.always("it reads the date in a time zone that a hook sets")
        elif reads.clock:
            self.add(f"date {self._candidate.project.profile.zone}")
        return bool(reads.untracked or reads.random or reads.clock)

    def _call(self, name: str) -> bool:
        functions = self._candidate.functions
        if name in functions.of_plugins:
            self.always(f"it calls {name}(), which a plugin defines")
            return True
        if name in self._expanded or name not in functions.macros:
            return False
        self._expanded.add(name)
        self.add(f"macro {name}")
        return any([self.sql(body) for body in functions.macros[name]])  # noqa: C419

    def _table(self, read: TableRead) -> bool:
        """False if the table is not in the warehouse."""
        ledger, own = self._candidate.ledger, self.subject.node
        node, schema = self._names.find(read), self._names.schema_of(read)
        attached = self._candidate.project.profile.attached.get(read.catalog or read.schema)
        if read.name.lower() in self._made or (node and node.name in self.subject.parents):
            return True
        if node and own and node.name == own.name:
            if not (own.keeps_history or self.is_executing):
                self.add(f"node {own.name}")
        elif node and node.name in ledger.tables and ledger.tables[node.name].stored:
            self.add(f"node {node.name}")
        elif attached:
            self.file(attached)
            return False
        elif self._keeps_own_state:
            pass
        elif (name := f"{schema}.{read.name}".lower()) in ledger.other_tables:
            self.add(f"table {name}")
        else:
            written = ".".join(filter(None, [read.catalog, read.schema, read.name]))
            self._unwatched[read.name.lower()] = written
            return schema is not None
        return True

    def _write(self, write: Write) -> None:
        node, own, name = self._names.find(write.table), self.subject.node, write.table.name.lower()
        if node and own and node.name == own.name:
            return
        self.writes.append(write)
        if write.kind == "replaces" and not (node and not node.is_source):
            self._made.add(name)
        elif write.kind != "ensures" and name not in self._made and not self._keeps_own_state:
            self.always(f"it writes to {node.name if node else write.table.name} each time")
