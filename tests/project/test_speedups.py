"""Each patch of `project/speedups/` gives what plain dbt does. If an upgrade of dbt breaks one, start here."""

import importlib
import json
import os
import subprocess
import sys

import jinja2
import pytest
from dbt.context.macros import MacroNamespace
from dbt.plugins.manager import PluginManager
from dbt_common.clients.jinja import get_environment
from dbt_common.events import base_types, event_manager, types

from orchestration.project.speedups.user_cache import UserCache, cache_folder
from orchestration.sample.init import init_workspace

_PARSE = """
import json, sys
if sys.argv[1] == "patched":
    from orchestration.project.speedups.loading import load_dbt
    load_dbt()
from dbt.cli.main import dbtRunner
from dbt.contracts.graph.manifest import Manifest
from dbt.contracts.graph import nodes, unparsed
from dbt.contracts.project import Project
from dbt.parser.manifest import extended_mashumaro_encoder, extended_mashumuro_decoder
flags = "--no-partial-parse --no-send-anonymous-usage-stats --log-level none --profiles-dir .".split()
packed = dbtRunner().invoke(["parse", *flags]).result.to_msgpack(extended_mashumaro_encoder)
manifest = Manifest.from_msgpack(packed, extended_mashumuro_decoder)
manifest.build_parent_and_child_maps()
document = manifest.writable_manifest().to_dict()
del document["metadata"]
classes = (nodes.ModelNode, nodes.SeedNode, nodes.GenericTestNode, unparsed.UnparsedSourceDefinition, Project)
document["schemas"] = [each.json_schema() for each in classes]
if sys.argv[1] != "plain":
    from orchestration.project.speedups.user_cache import CACHE
    CACHE.save()
print(json.dumps(document, default=str))
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("WEIR_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def saved(**entries):
    cache = UserCache()
    for key, value in entries.items():
        cache.put(key, value)
    cache.save()


@pytest.mark.slow
def test_the_sample_parses_as_in_plain_dbt_and_none_of_it_is_in_the_users_cache(tmp_path, folder):
    init_workspace(tmp_path / "sample")

    def parse(how):
        command = [sys.executable, "-c", _PARSE, how]
        done = subprocess.run(command, cwd=tmp_path / "sample/dbt_project", capture_output=True, check=False)
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout, object_hook=lambda found: found | {"created_at": None})

    plain = parse("plain")
    assert len(plain["macros"]) > 400
    assert parse("patched") == plain
    (file,) = folder.iterdir()
    assert b"create_table_as" in file.read_bytes()
    assert b"month_number" not in file.read_bytes()
    assert parse("patched") == plain, "with the cache filled"


def test_each_caller_gets_a_tree_of_its_own_that_equals_jinjas():
    text, first, second = (
        "{% macro m(a=1) %}{{ f(a) | upper }}{% endmacro %}",
        get_environment(),
        get_environment(),
    )
    first.parse(text).body.clear()
    tree = second.parse(text)
    assert tree == jinja2.Environment.parse(second, text)
    assert all(node.environment is second for node in tree.find_all(jinja2.nodes.Node))


def test_a_text_is_compiled_once_for_each_kind_of_environment(monkeypatch):
    compiled, stock = [], jinja2.Environment.compile
    monkeypatch.setattr(jinja2.Environment, "compile", lambda *args: compiled.append(1) or stock(*args))
    text = "{{ [n, 'compiled once'] }}"
    for n in (1, 2):
        assert get_environment().from_string(text).render({"n": n}) == f"[{n}, 'compiled once']"
        assert get_environment(native=True).from_string(text).render({"n": n}) == [n, "compiled once"]
    assert len(compiled) == 2


def test_a_syntax_error_is_raised_each_time_and_a_deep_tree_is_parsed():
    for _ in range(2):
        with pytest.raises(jinja2.TemplateSyntaxError):
            get_environment().from_string("{% if %}")
    assert get_environment().parse("{{ " + " + ".join("a" * 400) + " }}").body


def test_an_events_message_is_dbts_own():
    event = types.Note(msg="é\n")
    for level in (None, base_types.EventLevel.WARN):
        ours, dbts = (module.msg_from_base_event(event, level) for module in (event_manager, base_types))
        assert abs(ours.info.ts.seconds - dbts.info.ts.seconds) < 600
        ours.info.ts.CopyFrom(dbts.info.ts)
        assert ours == dbts
    assert event_manager.msg_from_base_event is not base_types.msg_from_base_event


def test_a_name_means_the_macro_that_dbt_would_find():
    # Each of the four namespaces has every name whose bit for it is set.
    names = [*map(str, range(16)), "dbt"]
    spaces = [{str(n): (bit, n) for n in range(16) if n >> bit & 1} for bit in range(4)]
    namespace = MacroNamespace(*spaces)
    for name in names:
        first = next((space[name] for space in namespace._search_order() if name in space), None)
        assert namespace.get(name) == first


def test_a_plugin_is_found_once_it_is_installed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    assert "dbt_late" not in PluginManager.get_prefixed_modules()
    (tmp_path / "dbt_late.py").touch()
    importlib.invalidate_caches()
    assert "dbt_late" in PluginManager.get_prefixed_modules()
    del sys.modules["dbt_late"]


def test_the_cache_keeps_what_other_processes_stored_meanwhile(folder):
    slow = UserCache()
    slow.put("a", b"1")
    saved(b=b"2")
    slow.save()
    assert (UserCache().get("a"), UserCache().get("b")) == (b"1", b"2")


@pytest.mark.parametrize(
    "harm",
    [
        lambda file: file.write_bytes(b""),
        lambda file: file.write_bytes(file.read_bytes().replace(b"value", b"other")),
        lambda file: file.chmod(0o666),
    ],
)
def test_a_cache_that_is_damaged_or_open_to_others_is_replaced(folder, harm):
    saved(a=b"value")
    harm(*folder.iterdir())
    assert UserCache().get("a") is None
    saved(a=b"again")
    assert UserCache().get("a") == b"again"


def test_a_cache_that_cannot_be_written_is_no_error(folder):
    folder.touch()
    saved(a=b"1")
    assert UserCache().get("a") is None


def test_a_changed_file_of_a_package_starts_a_new_cache(folder, tmp_path, monkeypatch):
    (tmp_path / "more").mkdir()
    (file := tmp_path / "more" / "lexer.py").touch()
    monkeypatch.setattr(jinja2, "__path__", [*jinja2.__path__, str(file.parent)])
    saved(a=b"1")
    assert UserCache().get("a") == b"1"
    os.utime(file, (0, 0))
    assert UserCache().get("a") is None


def test_the_folder_follows_the_xdg_specification(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("WEIR_CACHE_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    assert cache_folder() == tmp_path / ".cache" / "weir"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "caches"))
    assert cache_folder() == tmp_path / "caches" / "weir"
