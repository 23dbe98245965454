"""Which sources and seeds to drill."""

from orchestration.core import graph
from orchestration.core.project import Node, Project
from orchestration.drills.results import DrillRequest
from orchestration.errors import UsageError, did_you_mean
from orchestration.runs.session import Session


def source_name(node: Node) -> str:
    """The name by which a drill's results know a source or a seed."""
    return node.name.split(".", 1)[1] if node.origin == "landing" else node.name


def source_kind(node: Node) -> str:
    return node.origin or node.kind


def inputs(project: Project) -> list[Node]:
    """The tables whose rows come from outside the project's code: its sources and its seeds."""
    return [node for node in project.nodes.values() if node.kind in ("source", "seed")]


def downstream(project: Project, name: str) -> list[Node]:
    """The models that read a table, directly or not, in build order."""
    reached = graph.reach(project.children, [name])
    return [node for node in project.models if node.name in reached and node.name != name]


def is_exposed(project: Project, node: Node) -> bool:
    """Whether people read the table itself."""
    return bool(node.settings.get("serving")) or any(node.name in each.parents for each in project.exposures)


def read_inputs(project: Project) -> list[Node]:
    """The sources and seeds that a model or a person reads."""
    return [node for node in inputs(project) if project.children[node.name] or is_exposed(project, node)]


def choose_sources(session: Session, request: DrillRequest) -> tuple[list[Node], bool]:
    """List the sources to drill, the main one first, and say whether that is meant to be all of them."""
    project = session.project
    if request.every_source and request.is_about_one_table:
        raise UsageError(
            "It drills every source, and the other flags are about one table.",
            place="--every-source",
            fix="Leave out one or the other.",
        )
    if request.source:
        return [find_source(project, request.source)], False
    read = read_inputs(project)
    if request.model:
        upstream = graph.reach(project.parents, [project.node(request.model).name])
        read = [node for node in read if node.name in upstream]
    main = main_landing_table(session, request.model)
    # Drills that are asked for by name have always been of the main landing table alone.
    is_narrowed = request.is_about_one_table or bool(main and request.names and not request.every_source)
    main = main or _most_read(project, [node for node in read if node.origin != "landing"] or read)
    if main is None:
        return [], not is_narrowed
    return [main, *(node for node in read if node is not main and not is_narrowed)], not is_narrowed


def main_landing_table(session: Session, model: str | None = None) -> Node | None:
    """Of the landing tables that have files, and are above the model if one is named, the one most read."""
    project = session.project
    upstream = graph.reach(project.parents, [model]) if model else project.nodes
    tables = [
        node for node in session.landing_tables if node.name in upstream and session.landing_files(node)
    ]
    return _most_read(project, tables)


def _most_read(project: Project, nodes: list[Node]) -> Node | None:
    return max(nodes, key=lambda node: (bool(node.period), len(downstream(project, node.name))), default=None)


def find_source(project: Project, name: str) -> Node:
    """Find a landing table, a seed or any `source.table`. A table's name alone will do if only one has it."""
    known = {node.name: node for node in inputs(project)}
    known |= {alias: project.nodes[other] for alias, other in project.aliases.items() if other in known}
    if found := known.get(f"landing.{name}") or known.get(name):
        return found
    alike = {
        node.name: node
        for full, node in known.items()
        if name.lower() in (full.lower(), full.lower().partition(".")[2])
    }
    if len(alike) == 1:
        return next(iter(alike.values()))
    if alike:
        cause, fix = f"Several sources have a table '{name}'.", f"Choose from: {', '.join(alike)}."
    elif (model := project.aliases.get(name, name)) in project.nodes:
        cause = f"'{name}' is a table that the project builds, and no source or seed."
        fix = f"Drill its rule with --model {model}."
    else:
        cause = f"There is no source or seed '{name}'."
        fix = did_you_mean(name, {full.removeprefix("landing.") for full in known})
    raise UsageError(cause, place="--source", fix=fix)
