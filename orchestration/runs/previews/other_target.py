"""Tells what differs only because a preview's base was built for another target.

Rule versions hold the names of tables, so on another target each may differ though nothing was edited. The project
is therefore also read as the base's target, where an unchanged rule proves that a model was not edited.
"""

from dataclasses import replace
from typing import Any

import msgspec

from orchestration.core import graph
from orchestration.core.ledger import Ledger
from orchestration.core.planner import Planner
from orchestration.core.project import Node, Project
from orchestration.core.scope import RunScope
from orchestration.engines.choose import ENGINES
from orchestration.errors import WeirError
from orchestration.project.load import ProjectLoader
from orchestration.runs.candidate import Candidate
from orchestration.runs.outline import outline_of
from orchestration.runs.outside import ALWAYS, Outside
from orchestration.runs.session import Session


class OtherTarget:
    def __init__(self, session: Session, name: str) -> None:
        self._name, self._project, self._base = name, session.project, session.ledger
        self._unread_because: str | None = None
        theirs = self._read_as_base(session)
        models = [node for node in self._project.models if node.name in self._base.tables]
        self._depending = {node.name for node in models if self._depends_on_target(node, theirs)}
        self._edited = {node.name for node in models if self._is_edited(node.name, theirs)}
        self._current: list[Node] = []
        """The models that a run on the base's target would skip, and that this target builds in the same way."""
        self.same_rules: dict[str, str] = {}
        """This target's version of each rule of the base that differs by the names of tables alone."""
        if theirs:
            alike = [
                node for node in models if node.name in theirs.nodes and node.name not in self._depending
            ]
            scope, outside = RunScope.everything(theirs), Outside(session, self._base)
            planner = Planner(theirs, self._base, self._base, scope, outside.version)
            self._current = [node for node in alike if not planner.is_stale(theirs.nodes[node.name])]
            self.same_rules = {theirs.nodes[node.name].rule: node.rule for node in alike}
            rules = {check.key: check.rule for check in self._project.checks}
            self.same_rules |= {check.rule: rules[check.key] for check in theirs.checks if check.key in rules}

    def _depends_on_target(self, node: Node, theirs: Project | None) -> bool:
        if node.definition.reads_target or theirs is None or node.name not in theirs.nodes:
            return node.definition.reads_target
        has_same_settings = theirs.profile.settings_version == self._project.profile.settings_version
        return not has_same_settings or theirs.nodes[node.name].config != node.config

    def prepare(self, candidate: Candidate) -> None:
        """Put the base's tables where this target has them, and enter those that need no build as up to date."""
        for node in candidate.project.models:
            move_to_own_name(candidate, node)
        for node in self._current:
            candidate.ledger.seen[node.name].definition = node.definition.version
            candidate.planner.record_again(node)

    def _read_as_base(self, session: Session) -> Project | None:
        folder = replace(session.workspace, target=self._name)
        session.host.progress(f"Reading the dbt project as the target {self._name}")
        try:
            return ProjectLoader(folder, ENGINES, session.variables).project
        except WeirError as error:
            self._unread_because = error.cause
            return None

    def _is_edited(self, name: str, theirs: Project | None) -> bool:
        if theirs is None:
            return (outline_of(self._base).model(name).code or "") != self._project.nodes[name].raw_code
        rules = {part.rule for part in self._base.tables[name].slices.values()}
        return name in theirs.nodes and not rules <= {theirs.nodes[name].rule}

    def differences(self, after: Ledger) -> list[dict[str, Any]]:
        """List the tables whose rows differ for the target: for that `alone`, or perhaps for it and a change."""
        before, children = self._base, self._project.children
        moved = [
            name
            for name, table in after.tables.items()
            if name in children
            and (name not in before.tables or table.checksum != before.tables[name].checksum)
        ]
        changed = {name for name in moved if self._has_changed_itself(name, after)}
        by_change = graph.reach(lambda name: set(children[name]).intersection(moved), changed)
        starts = [
            name
            for name in moved
            if name in self._depending or (name not in by_change and not self._unread_because)
        ]
        by_target = graph.reach(lambda name: set(children[name]).intersection(moved), starts)
        return [{"model": name, "alone": name not in by_change} for name in moved if name in by_target]

    def made_differently(self, after: Ledger) -> dict[str, bool]:
        """Name the tables that the targets make differently, each with whether it is otherwise as it was."""
        sources = [
            n.name for n in self._project.sources if n.name in self._base.tables and n.name in after.tables
        ]
        elsewhere = {name: True for name in sources if not self._has_changed_itself(name, after)}
        return elsewhere | {name: name not in self._edited for name in sorted(self._depending)}

    def _has_changed_itself(self, name: str, after: Ledger) -> bool:
        """Whether it is new, edited or delivered, or reads something that has moved and that is no table."""
        before, node = self._base, self._project.nodes[name]
        if name not in before.tables or name in self._edited:
            return True
        if node.is_source:
            return node.relation == before.tables[name].relation
        old, new = (ledger.seen[name].marks if name in ledger.seen else {} for ledger in (before, after))
        kinds = ("file", "image", "date", "batch", ALWAYS)
        return any(key.partition(" ")[0] in kinds and mark != old.get(key) for key, mark in new.items())

    def notes(self, differences: list[dict[str, Any]]) -> list[str]:
        alone, also = (
            [each["model"] for each in differences if each["alone"] == wanted] for wanted in (True, False)
        )
        note = f"The base was built for the target {self._name}, and this preview for {self._project.profile.target}."
        if alone:
            note += f" For that reason alone, these differ: {', '.join(alone)}."
        if also:
            note += f" These may differ both for that reason and for the change: {', '.join(also)}."
        if not self._unread_because:
            return [note if differences else f"{note} No table's rows differ for that reason."]
        return [
            note,
            f"The project cannot be read as {self._name}, so an edited macro or setting cannot be told from a "
            f"difference between the targets: {self._unread_because}",
        ]


def move_to_own_name(candidate: Candidate, node: Node) -> None:
    """Move a node's table to this target's schema. A view names the tables that it reads, and is built again."""
    table = candidate.ledger.tables.get(node.name)
    if table and table.stored and not table.is_view and table.relation != node.relation:
        moved = replace(table, catalog=node.catalog, schema=node.schema, identifier=node.identifier)
        candidate.database.move(table, moved)
        candidate.ledger.tables[node.name] = moved


def with_rules(ledger: Ledger, rules: dict[str, str]) -> Ledger:
    """Copy a ledger, with other names for some of its rule versions."""
    ledger = ledger.copy()
    for table in ledger.tables.values():
        table.first_rule = rules.get(table.first_rule, table.first_rule)
        for part in table.slices.values():
            part.rule = rules.get(part.rule, part.rule)
    if rules and ledger.outline:
        outline = outline_of(ledger)
        for check in outline.checks:
            check.rule = rules.get(check.rule, check.rule)
        ledger.outline = msgspec.to_builtins(outline)
    return ledger
