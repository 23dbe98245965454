"""Builds the new code on the base's data, so that a review can tell the effects of the two apart."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

from orchestration.core import graph
from orchestration.core.ledger import Ledger
from orchestration.core.project import Node, Project
from orchestration.engines.previews import Draft
from orchestration.engines.warehouse import Generation
from orchestration.errors import WeirError
from orchestration.runs import pipeline
from orchestration.runs.candidate import Candidate
from orchestration.runs.drop_removed_models import drop_removed_models
from orchestration.runs.previews.outside_writes import OutsideWrites
from orchestration.runs.session import Session


@contextlib.contextmanager
def code_only(
    session: Session, draft: Draft, whole: Candidate, prepare: Callable[[Candidate], None]
) -> Iterator[Generation | None]:
    """Give None unless an edit and a delivery reach the same table. `whole` has been built with both.

    It starts from the base again, as a model that builds on its own rows must not run twice for the preview.
    """
    deliveries = separable_deliveries(whole.project, whole.base, whole.ledger)
    if not deliveries:
        yield None
        return
    session.host.progress("Building the edits alone, to tell their effect from the data's")
    forced = {name: found for name, found in whole.scope.forced.items() if name not in deliveries}
    scope = replace(whole.scope, selected=whole.scope.selected - deliveries, forced=forced)
    with pipeline.open_candidate(session, scope) as candidate:
        candidate.full_refresh, candidate.threads = whole.full_refresh, whole.threads
        if trouble := _build(session, candidate, prepare):
            session.notices.append(
                f"The edits cannot be built on the base's data, so their effect is not told from the data's: {trouble}"
            )
            yield None
            return
        candidate.ledger.documents, candidate.ledger.outline = whole.ledger.documents, whole.ledger.outline
        candidate.close()
        with draft.frozen(candidate.database, candidate.ledger) as generation:
            yield generation


def _build(session: Session, candidate: Candidate, prepare: Callable[[Candidate], None]) -> str | None:
    try:
        prepare(candidate)
        with OutsideWrites(candidate).left_out():
            drop_removed_models(candidate, ())
            pipeline.land(session, candidate)
            changed = pipeline.build(session, candidate)
    except WeirError as error:
        return error.cause
    return f"the inputs of {changed.transform} have other columns." if changed else None


def separable_deliveries(project: Project, before: Ledger, after: Ledger) -> set[str]:
    """Name the sources and seeds with new rows, if they meet an edit, and all new data can be held back."""
    nodes = [node for node in project.nodes.values() if node.name in after.tables]
    deliveries = {node.name for node in nodes if _is_delivery(node, before, after)}
    edits = {node.name for node in nodes if node.name not in deliveries and _is_edited(node, before, after)}
    edited = graph.reach(project.children, edits)
    # Nothing keeps the earlier rows of a file that a model reads where it is, or a step's earlier image.
    is_unheld = any(_reads_changed_file(node, before, after) for node in nodes)
    return deliveries if graph.reach(project.children, deliveries) & edited and not is_unheld else set()


def _is_delivery(node: Node, before: Ledger, after: Ledger) -> bool:
    """A seed's new columns, or a landing table's new settings, come with the code that needs them."""
    was, now = before.tables.get(node.name), after.tables[node.name]
    if was is None or not (was.stored and now.stored) or was.checksum == now.checksum:
        return False
    if node.origin == "landing":
        return was.version == now.version
    return node.is_source or (node.kind == "seed" and dict(was.columns).keys() == dict(now.columns).keys())


def _is_edited(node: Node, before: Ledger, after: Ledger) -> bool:
    was, now = before.tables.get(node.name), after.tables[node.name]
    if was is None:
        return True
    if node.is_source:
        return node.origin == "landing" and was.version != now.version
    return {part.rule for part in was.slices.values()} != {part.rule for part in now.slices.values()}


def _reads_changed_file(node: Node, before: Ledger, after: Ledger) -> bool:
    if node.name not in before.tables or node.kind == "seed":
        return False
    if node.origin == "external":
        return before.tables[node.name].checksum != after.tables[node.name].checksum
    old, new = (
        ledger.seen[node.name].marks if node.name in ledger.seen else {} for ledger in (before, after)
    )
    return any(
        key.startswith(("file ", "image ")) and old.get(key, mark) != mark for key, mark in new.items()
    )
