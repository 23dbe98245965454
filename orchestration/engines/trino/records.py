"""What the control schema keeps besides the state: each generation's ledger and pins, and the journal."""

import base64
import json
import shutil
import uuid
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from orchestration.core.ledger import LEDGER, Ledger
from orchestration.core.storage import read_cache, write_atomically, write_cache
from orchestration.core.stored import StoredFormat
from orchestration.engines import artifact_files, ledger_tables
from orchestration.engines.journal import Journal
from orchestration.engines.trino.client import Client, QueryError
from orchestration.engines.trino.names import Key
from orchestration.engines.trino.pins import Pin
from orchestration.errors import BuildError, WeirError
from orchestration.sql import ident, literal

FORMAT = 1
JOURNAL = "journal"
_STATEMENT_CHARACTERS = 400_000
"""Trino refuses a statement of a million, and quoting may double a text."""
_WHOLE = "record"
_ARTIFACTS = "artifacts"


@dataclass
class GenerationRecord:
    ledger: Ledger
    pins: dict[Key, Pin]


@dataclass
class _Stored:
    ledger: dict[str, Any]
    pins: list[tuple[str, str, str, Pin]]


_RECORD = StoredFormat(_Stored, FORMAT)


def generation_of(record: str) -> str:
    """A generation's first record has its name, and each later one a suffix."""
    return record.partition("_r")[0]


def next_record(record: str) -> str:
    return f"{generation_of(record)}_r{uuid.uuid4().hex[:8]}"


class GenerationRecords:
    """A record is a table of texts in parts. It never changes, so a copy is kept on this machine."""

    def __init__(self, client: Client, schema: str, cache: Path) -> None:
        self._client, self._schema, self._cache = client, schema, cache

    def write(self, name: str, record: GenerationRecord, artifacts: dict[str, str] | None = None) -> None:
        pins = [[*key, asdict(pin)] for key, pin in record.pins.items()]
        stored = {"format": FORMAT, "ledger": record.ledger.to_json(), "pins": pins}
        texts = {_WHOLE: base64.b64encode(zlib.compress(json.dumps(stored, default=str).encode())).decode()}
        texts[_ARTIFACTS] = artifact_files.pack(artifacts or {})
        if name == generation_of(name):
            texts |= {kind: json.dumps(rows) for kind, rows in ledger_tables.rows(record.ledger).items()}
        batches: list[list[str]] = [[]]
        for kind, text in texts.items():
            for start in range(0, len(text), _STATEMENT_CHARACTERS):
                row = f"({literal(kind)}, {start}, {literal(text[start : start + _STATEMENT_CHARACTERS])})"
                if batches[-1] and sum(map(len, batches[-1])) + len(row) > 2 * _STATEMENT_CHARACTERS:
                    batches.append([])
                batches[-1].append(row)
        table = self._client.relation(self._schema, name)
        self._client.fetch(f"create table {table} (kind, start, text) as values {', '.join(batches[0])}")
        for batch in batches[1:]:
            self._client.fetch(f"insert into {table} values {', '.join(batch)}")
        write_cache(self._cache / f"{name}.json", FORMAT, stored)
        self._keep_copy(name, artifacts or {})

    def local_copy(self, name: str) -> Path:
        """Return a folder that holds the record's artifacts as a candidate's folder does."""
        if not (self._cache / name / "fetched").exists():
            table = self._client.relation(self._schema, name)
            parts = self._client.fetch(f"select text from {table} where kind = '{_ARTIFACTS}' order by start")
            self._keep_copy(name, artifact_files.unpack("".join(text for (text,) in parts)))
        return self._cache / name

    def _keep_copy(self, name: str, artifacts: dict[str, str]) -> None:
        artifact_files.write(self._cache / name, artifacts)
        write_atomically(self._cache / name / "fetched", "")

    def read(self, name: str) -> GenerationRecord:
        table, path = self._client.relation(self._schema, name), self._cache / f"{name}.json"
        try:
            if (stored := read_cache(path, FORMAT)) is None:
                parts = self._client.fetch_if_there(
                    f"select text from {table} where kind = '{_WHOLE}' order by start"
                )
                stored = json.loads(
                    zlib.decompress(base64.b64decode("".join(text for (text,) in parts or [])))
                )
                write_cache(path, FORMAT, stored)
            record = _RECORD.load(stored, table)
            return GenerationRecord(
                LEDGER.load(record.ledger, table), {Key(*row[:3]): row[3] for row in record.pins}
            )
        except (ValueError, zlib.error):
            raise WeirError(
                "A generation's ledger cannot be read.",
                place=table,
                fix="Restore the table, or go back to another generation with `weir rollback N`.",
            ) from None

    def forget(self, name: str) -> None:
        self._client.fetch(f"drop table if exists {self._client.relation(self._schema, name)}")
        (self._cache / f"{name}.json").unlink(missing_ok=True)
        shutil.rmtree(self._cache / name, ignore_errors=True)

    def ledger_view(self, name: str, kind: str) -> str:
        """The SQL of one of the ledger's tables."""
        columns = ledger_tables.columns(kind)
        row = ", ".join(f"{ident(column)} {type_}" for column, type_ in columns.items())
        table = self._client.relation(self._schema, name)
        text = f"select array_join(array_agg(text order by start), '') as text from {table} where kind = '{kind}'"
        return f"select parsed.* from ({text}), unnest(cast(json_parse(text) as array(row({row})))) as parsed"


class TableJournal(Journal):
    def __init__(self, client: Client, schema: str) -> None:
        self._client = client
        self.place = client.relation(schema, JOURNAL)

    def _write(self, line: str) -> None:
        try:
            self._insert(line)
        except QueryError as error:
            raise BuildError(f"The journal cannot be written: {error}", place=self.place) from None

    def _insert(self, line: str) -> None:
        """Only the one writer appends, so each entry's number follows the last."""
        self._client.fetch(
            f"create table if not exists {self.place} (number bigint, start bigint, text varchar)"
        )
        [(number,)] = self._client.fetch(f"select coalesce(max(number), 0) + 1 from {self.place}")
        for start in range(0, len(line), _STATEMENT_CHARACTERS):
            part = literal(line[start : start + _STATEMENT_CHARACTERS])
            self._client.fetch(f"insert into {self.place} values ({number}, {start}, {part})")

    def _lines(self) -> list[str]:
        whole = "array_join(array_agg(text order by start), '')"
        rows = self._client.fetch_if_there(
            f"select {whole} from {self.place} group by number order by number"
        )
        return [line for (line,) in rows or []]
