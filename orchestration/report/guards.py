"""Works out what guards each served table, and what would get through to it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from orchestration.core import graph
from orchestration.core.checks import DRIFT
from orchestration.core.ledger import Ledger
from orchestration.core.project import Node, Project
from orchestration.drift.policy import Policy, policies
from orchestration.drills.catalog import DATA_DRILLS
from orchestration.drills.compare import output_models
from orchestration.drills.drift_findings import drift_result, newest_judged
from orchestration.drills.mutate.results import BUILD, ModelMutants, MutantResult
from orchestration.drills.mutations import has_contract
from orchestration.drills.results import Drill
from orchestration.drills.sources import inputs, is_exposed, source_name


@dataclass(frozen=True)
class Guard:
    """The checks of one table on the way to a served one."""

    table: str
    blocking: list[str]
    warning: list[str]
    drift: str | None
    """`blocks`, `warns`, `learning` or `unknown`. None where it is off."""


@dataclass(frozen=True)
class Unknown:
    """Something that has not been measured, or whose result no longer holds."""

    what: str
    tables: list[str]
    command: str | None = None
    why: str | None = None


@dataclass
class TableGuards:
    name: str
    guards: list[Guard]
    """Its own first, and the sources' last."""
    blind_spots: list[Drill] = field(default_factory=list)
    small_faults: list[Drill] = field(default_factory=list)
    """Caught at the drill's size, but a smaller one passes and changes the table."""
    survivors: list[MutantResult] = field(default_factory=list)
    warned_faults: list[Drill] = field(default_factory=list)
    warned_mutants: list[MutantResult] = field(default_factory=list)
    stopped_faults: list[Drill] = field(default_factory=list)
    stopped_mutants: list[MutantResult] = field(default_factory=list)
    without_effect: int = 0
    """How many faults and mutants were not stopped, and left the table as it was."""
    unknown: list[Unknown] = field(default_factory=list)
    measured_at: str = ""
    """The time of the oldest result that counts."""

    @property
    def through(self) -> int:
        return len(self.blind_spots) + len(self.small_faults) + len(self.survivors)

    @property
    def warned(self) -> int:
        return len(self.warned_faults) + len(self.warned_mutants)

    @property
    def stopped(self) -> int:
        return len(self.stopped_faults) + len(self.stopped_mutants)

    @property
    def stoppers(self) -> list[tuple[str, int]]:
        """Each check that stopped something, with how many. The busiest is first."""
        names = [{f["check"] for f in d.findings if f["severity"] == "error"} for d in self.stopped_faults]
        names += [set(mutant.caught_by) for mutant in self.stopped_mutants]
        counts = Counter(name for each in names for name in sorted(each) or [BUILD])
        return [("a failed build" if name == BUILD else name, times) for name, times in counts.most_common()]

    @property
    def tone(self) -> str:
        return "fail" if self.through else "unknown" if self.unknown else "warn" if self.warned else "pass"


def served_tables(project: Project) -> list[Node]:
    """The outputs that drills and mutants compare, less the seeds that nothing is known to read."""
    models = [node for node in output_models(project, project.models) if node.kind != "seed"]
    return [*models, *(node for node in inputs(project) if is_exposed(project, node))]


def table_guards(
    project: Project, ledger: Ledger, drills: Sequence[Drill], mutants: Sequence[ModelMutants]
) -> dict[str, TableGuards]:
    """`ledger` is that of the described generation, which says how far drift has come."""
    guards, found = _guards(project, ledger), {}
    placed = [drill for drill in drills if drill.model or drill.name in DATA_DRILLS]
    current = {each.model for each in mutants if each.is_current(project)}
    judged = {name: newest_judged(ledger, name) for name, guard in guards.items() if guard.drift}
    for served in served_tables(project):
        reached = graph.reach(project.parents, [served.name])
        above = {name: node for name, node in reversed(project.nodes.items()) if name in reached}
        own = found[served.name] = TableGuards(served.name, [guards[name] for name in above])
        tried = [drill for drill in placed if _place(drill) in above]
        tried = _drills_that_count(own, tried, above, project.version, judged)
        planted = [each for each in mutants if above.keys() & each.tables]
        planted = _mutants_that_count(own, planted, above, current)
        for drill in tried:
            _enter_drill(own, drill)
        for mutant in (mutant for each in planted for mutant in each.mutants):
            _enter_mutant(own, mutant)
        own.measured_at = min([d.ran_at for d in tried] + [each.ran_at for each in planted], default="")
    return dict(sorted(found.items(), key=lambda item: (-item[1].through, not item[1].unknown, item[0])))


def _guards(project: Project, ledger: Ledger) -> dict[str, Guard]:
    """dbt's tests are the project's as it is now. Input checks are those that the generation had."""
    tests = [(c.model, c.name, c.severity) for c in project.checks if not c.unresolved]
    tests += [(c.model, c.name, c.severity) for c in ledger.checks if c.kind == "input" and c.name != DRIFT]
    tests += [(node.name, "its contract", "error") for node in project.models if has_contract(node)]
    drift = policies(project)
    guards = {name: Guard(name, [], [], _drift(ledger, name, drift.get(name))) for name in project.nodes}
    for (table, name), severity in {(table, name): level for table, name, level in reversed(tests)}.items():
        if guard := guards.get(table):
            (guard.blocking if severity == "error" else guard.warning).insert(0, name)
    return guards


def _drift(ledger: Ledger, table: str, policy: Policy | None) -> str | None:
    if policy is None:
        return None
    if (check := drift_result(ledger, table)) is None or check.unknown:
        return "unknown"
    return "learning" if check.learning else "blocks" if policy.can_block else "warns"


def _place(drill: Drill) -> str:
    return drill.model or drill.table or ""


def _note(own: TableGuards, what: str, tables: list[str], command: str | None = None) -> None:
    if tables:
        own.unknown.append(Unknown(what, list(dict.fromkeys(tables)), command))


def _drills_that_count(
    own: TableGuards,
    drills: list[Drill],
    above: Mapping[str, Node],
    version: str,
    judged: Mapping[str, str | None],
) -> list[Drill]:
    """Keep the results that still hold, and note the rest as unknown."""
    old = [_place(drill) for drill in drills if drill.project_version != version]
    _note(own, "The project has changed since drills ran on", old, "weir drill")
    untried: dict[tuple[str, ...], list[str]] = {}
    for name in (name for name, node in above.items() if node.kind in ("source", "seed")):
        tried = {drill.name for drill in drills if _place(drill) == name}
        untried.setdefault(tuple(each for each in DATA_DRILLS if each not in tried), []).append(name)
    for names, tables in untried.items():
        what = (
            "No drill has run on" if len(names) == len(DATA_DRILLS) else f"Not tried: {', '.join(names)}, on"
        )
        _note(own, what, tables if names else [], "weir drill")
    drills = [drill for drill in drills if drill.project_version == version]
    for table, reason in dict.fromkeys((_place(drill), drill.skipped) for drill in drills if drill.skipped):
        skipped = ", ".join(d.name for d in drills if (_place(d), d.skipped) == (table, reason))
        own.unknown.append(Unknown(f"Skipped {skipped} on", [table], why=reason))
    # What passed while drift was learning may be caught now that it has learnt.
    learnt = {guard.table for guard in own.guards if guard.drift in ("warns", "blocks")}
    early = [d for d in drills if d.blind_spot and d.drift_learning and _place(d) in learnt]
    for table, drill in {_place(each): each for each in early}.items():
        missed = ", ".join(each.name for each in early if _place(each) == table)
        later = f" --source {source_name(above[table])} --period {judged[table]}"
        command = "weir drill" + (later if drill.period and judged[table] else "")
        _note(
            own,
            f"{missed} passed in rows that drift could not yet judge. It judges newer ones in",
            [table],
            command,
        )
    return [drill for drill in drills if not drill.skipped and drill not in early]


def _mutants_that_count(
    own: TableGuards, planted: list[ModelMutants], above: Mapping[str, Node], current: set[str]
) -> list[ModelMutants]:
    """Keep the results that still hold, and note the rest as unknown."""
    old = [each.model for each in planted if each.model not in current]
    _note(own, "The code or its checks have changed since defects were planted in", old, "weir mutate")
    known = {each.model for each in planted}
    untried = [name for name, node in above.items() if node.kind == "model" and name not in known]
    _note(own, "No defect has been planted in", untried, "weir mutate")
    planted = [each for each in planted if each.model in current]
    bare = [each.model for each in planted if all(mutant.result == "invalid" for mutant in each.mutants)]
    bare += [name for name, node in above.items() if node.kind == "snapshot"]
    _note(own, "No defect could be planted in", bare)
    return planted


def _enter_drill(own: TableGuards, drill: Drill) -> None:
    if drill.blocked:
        own.stopped_faults.append(drill)
    elif own.name in drill.changed_outputs:
        (own.warned_faults if drill.caught else own.blind_spots).append(drill)
    else:
        own.without_effect += 1
    if drill.smallest and own.name in drill.smallest.changed_outputs and drill not in own.blind_spots:
        own.small_faults.append(drill)


def _enter_mutant(own: TableGuards, mutant: MutantResult) -> None:
    if mutant.result == "caught" and mutant.blocks:
        own.stopped_mutants.append(mutant)
    elif mutant.result in ("caught", "survived") and own.name in mutant.changed:
        (own.warned_mutants if mutant.result == "caught" else own.survivors).append(mutant)
    elif mutant.result != "invalid":
        own.without_effect += 1
