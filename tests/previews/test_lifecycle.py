"""From an edit to a preview to a generation."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from orchestration.core.request import RunRequest
from orchestration.engines import previews
from orchestration.engines.journal import JournalEntry
from orchestration.errors import UsageError, WeirError
from orchestration.runs.change_review import to_markdown
from orchestration.runs.host import Host
from orchestration.runs.rollback import roll_back
from tests.previews.support import column
from tests.support import failed


def test_a_preview_has_the_new_rows_and_publishes_nothing(previewed_store):
    space = previewed_store
    assert space.in_preview("double", "from total") == [(200,)]
    assert space.seen("total") == [(100,)]
    [kept] = space.workspace.previews()
    assert (kept.name, kept.target, kept.base, kept.publishable) == ("double", "prod", "generation 1", True)
    found = space.workspace.diff(preview="double")
    amount = column(found, "sales", "amount")
    assert (found.from_, found.to) == (1, "preview:double")
    assert (amount.changed_rows, amount.sum_before, amount.sum_after) == (4, 100, 200)


def test_publish_takes_the_reviewed_rows_and_the_next_free_number(previewed):
    previewed.deliver_february(31)
    assert previewed.publish().generation == 2
    refused = previewed.publish_preview("double")
    assert "Its base is generation 1, and generation 2 is published now" in refused.error.cause
    assert (refused.outcome, refused.generation, refused.exit_status) == ("failed", 2, 2)
    assert not previewed.workspace.previews()[0].publishable

    roll_back(previewed.workspace, 1, RunRequest(), Host())
    previewed.write("models/sales.sql", "select {{ broken")
    result = previewed.publish_preview("double", by="Zoë")
    assert (result.outcome, result.generation, result.built["sales"]) == (
        "published",
        3,
        ["2026-01", "2026-02", "2026-03"],
    )
    assert previewed.everything_seen()[1:] == [[(200,)], [(100,), (200,)]]
    assert previewed.seen("weir_ledger.generation", "generation, previous, run_id") == [(3, 1, result.run_id)]
    made_by = set(previewed.seen("weir_ledger.periods", "model, generation, run_id"))
    assert {each for each in made_by if each[0] == "sales"} == {("sales", 3, result.run_id)}
    assert {number for model, number, _ in made_by if model == "landing.orders"} == {1}
    about = previewed.workspace.history()[-1].publication
    assert (about.preview, about.published_by) == ("double", "Zoë")
    assert previewed.workspace.previews() == []
    assert "became generation 3, which Zoë published" in previewed.publish_preview("double").error.cause

    previewed.multiply_sales(2)
    previewed.deliver_february(30)
    again = previewed.run()
    assert (again.outcome, again.built, again.generation) == ("unchanged", {}, 3)


def test_an_edit_and_a_delivery_are_told_apart_while_the_base_is_pruned(store):
    store.multiply_sales(2)
    store.deliver_february(35)
    warehouse, steps = store.warehouse, []

    def publish_and_prune(message):
        """Another writer gets the lock at once, and leaves only a generation of its own."""
        steps.append(message)
        if len(steps) == 1:
            with warehouse.writing(pytest.fail):
                ledger = replace(store.ledger, generation=2, previous=1, run_id="another")
                with warehouse.candidate(ledger.catalog, warehouse.published()) as database:
                    warehouse.publish(database, ledger)
                warehouse.prune(1)

    result = replace(store.workspace, progress=publish_and_prune).preview("both", full=True)
    assert (result.outcome, list(warehouse.kept())) == ("ready", [2])
    amount = column(result, "sales", "amount")
    assert (amount.by_edit.sum_before, amount.by_edit.sum_after, amount.by_delivery.sum_after) == (
        100,
        200,
        210,
    )
    # The model that appends has run once on the base's rows, as in a run.
    assert store.in_preview("both", "from totals_seen order by 1") == [(100,), (210,)]
    assert column(store.workspace.diff(preview="both"), "total", "amount").sum_before == 100
    assert list((store.root / ".weir/candidates").iterdir()) == []


def test_what_a_selection_leaves_stale_is_unknown_and_a_refresh_is_named(store):
    store.write(
        "models/board.yml",
        "exposures: [{name: board, type: ml, owner: {name: Ann}, depends_on: [\"ref('totals_seen')\"]}]",
    )
    store.multiply_sales(2)
    result = store.preview("some", select="sales")
    store.publish_preview("some")
    for review in (result, store.workspace.diff()):
        assert review.stale == ["totals_seen"]
        assert [(e.name, e.certain, e.stale) for e in review.exposures] == [("board", False, ["totals_seen"])]
        assert "which were left stale" in to_markdown(review)
        assert "None moved" not in to_markdown(review)

    store.publish(full_refresh=True)
    review = store.workspace.diff()
    assert (review.stale, [(e.model, e.cause) for e in review.models]) == ([], [("totals_seen", "refresh")])
    assert "the full refresh of `totals_seen`" in to_markdown(review)
    store.warehouse.journal.append(JournalEntry("restored", "a restore", 3))
    assert [entry.cause for entry in store.workspace.diff().models] == ["restore"]

    store.multiply_sales(3)
    assert store.preview("none", select="source:landing").stale == ["sales", "total", "totals_seen"]


def test_an_unknown_option_is_refused_with_a_suggestion(published_store):
    workspace = published_store.workspace
    for call in (workspace.preview, workspace.backfill):
        with pytest.raises(UsageError, match="Did you mean 'select'"):
            call("2026-01", selct="sales")
    with pytest.raises(UsageError, match=r"run\(dry_run=True\)"):
        workspace.preview(dry_run=True)


def test_a_blocked_preview_is_refused_and_a_waived_one_is_published(store):
    store.deliver_february(-5)
    before = store.outside_previews()
    result = store.preview("refund")
    assert (result.outcome, result.exit_status, failed(result)) == ("blocked", 1, {"no_refunds": ["2026-02"]})
    [failing] = [check for check in result.checks if check.blocking]
    assert len(store.in_preview("refund", f"from {failing.rows_table}")) == 1
    assert "blocked by no_refunds" in store.publish_preview("refund").error.cause
    assert store.outside_previews() == before

    assert store.preview("refund", accept="no_refunds", reason="a refund").outcome == "ready"
    assert len(list((store.root / ".weir/previews").iterdir())) == 1
    assert store.publish_preview("refund").generation == 2
    assert [waiver["reason"] for waiver in store.workspace.history()[-1].waivers] == ["a refund"]


@pytest.mark.slow
def test_a_preview_that_lifts_a_restriction_shows_no_failing_row(store):
    tested, restricted = "- name: amount\n", "        config: {meta: {weir: {classification: restricted}}}\n"
    store.edit("models/sources.yml", tested, tested + restricted)
    store.publish()
    store.edit("models/sources.yml", restricted, "")
    store.deliver_february(-4321)
    result = store.preview("open")
    assert (result.outcome, failed(result)) == ("blocked", {"no_refunds": ["2026-02"]})
    assert "4321" not in json.dumps([check.to_json() for check in result.checks])
    assert store.in_preview("open", "select min(amount) from sales") == [(-4321,)]


def test_a_preview_that_fails_keeps_the_earlier_and_says_so_in_its_review(previewed, tmp_path):
    previewed.write("models/total.sql", "select {{ ref('s3cret') }}")
    result = previewed.workspace.preview("double", markdown=tmp_path / "a.md", html=tmp_path / "a.html")
    assert (result.outcome, result.publishable) == ("failed", False)
    assert "s3cret" in result.error.cause
    assert "is kept as it was" in result.notices[-1]
    for text in ((tmp_path / name).read_text() for name in ("a.md", "a.html")):
        assert "could not be built" in text
        assert "s3cret" not in text
    assert previewed.in_preview("double", "from total") == [(200,)]


def test_a_preview_of_no_change_publishes_no_generation(store):
    result = store.preview("same")
    assert (result.outcome, result.models, result.built) == ("unchanged", [], {})
    assert store.in_preview("same", "from total") == [(100,)]
    result = store.publish_preview("same")
    assert (result.outcome, result.generation, store.workspace.previews()) == ("unchanged", 1, [])
    assert store.warehouse.published().artifacts()


def test_a_preview_is_published_and_dropped_only_in_its_own_target(previewed):
    before = previewed.outside_previews()
    assert (
        "for the target prod, and not for dev"
        in previewed.publish_preview("double", target="dev").error.cause
    )
    dev = replace(previewed.workspace, target="dev")
    with pytest.raises(UsageError, match="--target prod"):
        dev.drop_preview("double")
    assert dev.rows("from total", preview="double").rows == [(200,)]
    assert previewed.workspace.drop_preview("double").name == "double"
    with pytest.raises(UsageError, match="There is no preview 'double'"):
        previewed.in_preview("double", "from total")
    assert previewed.outside_previews() == before


def test_previews_expire(store, monkeypatch):
    store.preview("old")
    [stored] = store.warehouse.previews.current()
    created, expires = (
        datetime.fromisoformat(at) for at in (stored.record.created_at, stored.record.expires_at)
    )
    assert round((expires - created) / timedelta(days=1), 3) == 7
    store.preview("young")

    class Later(datetime):
        @classmethod
        def now(cls, zone):
            return expires

    record = store.root / ".weir/previews" / store.warehouse.previews.find("young")[0].key / "preview.json"
    later = (datetime.now(UTC) + timedelta(days=8)).isoformat()
    record.write_text(json.dumps(json.loads(record.read_text()) | {"expires_at": later}))
    monkeypatch.setattr(previews, "datetime", Later)
    assert [kept.name for kept in store.workspace.previews()] == ["young"]
    assert "have expired" in store.publish_preview("old").error.cause
    store.warehouse.prune(3)
    assert list((store.root / ".weir/previews").iterdir()) == [record.parent]

    record.write_text(json.dumps(json.loads(record.read_text()) | {"format": 2}))
    with pytest.raises(WeirError, match="newer weir"):
        store.workspace.previews()


@pytest.mark.slow
def test_a_preview_leaves_dagster_alone_and_the_job_publishes_it(previewed):
    import dagster as dg

    from orchestration.defs.publish import publish_job

    assert not (previewed.root / ".weir/dagster").exists()
    job = publish_job(previewed.workspace)

    def launch(**config):
        run_config = {"ops": {"publish_preview": {"config": config}}}
        return job.execute_in_process(run_config, instance, raise_on_error=False)

    with previewed.instance() as instance:
        assert not launch(preview="doubel").success
        done = launch(preview="double", by="ann")
        assert done.success
        event = instance.get_latest_materialization_event(dg.AssetKey("total"))
        assert (event.run_id, event.asset_materialization.metadata["generation"].value) == (done.run_id, 2)
    entry = previewed.workspace.history()[-1]
    assert (entry.run_id, entry.publication.published_by) == (done.run_id, "ann")
    assert previewed.seen("total") == [(200,)]
