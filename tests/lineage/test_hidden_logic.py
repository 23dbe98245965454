import pytest

from orchestration.core.project import Node
from orchestration.project.hidden_logic import why_opaque


def writes_its_table(hook):
    node = Node("m", "m", "model", "main", "m", "m.sql", ["m"], config={"post-hook": [{"sql": hook}]})
    return why_opaque(node) is not None


@pytest.mark.parametrize(
    "hook",
    [
        "update {{ this }} set id = 0",
        "analyze; DELETE FROM main.M where id = 0",
        'insert or replace into "main"."m" select 1',
        "merge into {{ this.schema }}.{{ this.name }} using other using (id) when matched then delete",
        "create or replace table {{ ref('m') }} as select 1",
        "alter table if exists {{ this }} drop column id",
        "update /* all of it */ {{ relation }} set id = 0",
        "{% if x %} select 1 {% else %} update\n{{ this }} set id = 0 {% endif %}",
        "{% do run_query('select 1;\\nupdate m set id = 0') %}",
        '{{ run_query("update {{ this }} set note = \'" ~ note ~ "\'") }}',
        "{% do run_query('update {{ this }} set id = {{' ~ rest) %}",
        "{% do run_query('update ' ~ this ~ ' set id = 0') %}",
        "{% set sql = 'delete ' + 'from ' + relation %}{% do run_query(sql) %}",
        "{% do run_query('insert into ' ~ ref('m') ~ ' select 1') %}",
        "call tidy() {% if x %} update {{ this }} set id = 0 {% endif %}",
        "update {{ this }} set note = {% if x %} 'a {% else %} 'b {% endif %}'",
    ],
)
def test_a_post_hook_may_write_its_table(hook):
    assert writes_its_table(hook)


@pytest.mark.parametrize(
    "hook",
    [
        "insert into audit select count(*) from {{ this }}",
        "insert into {{ target.schema }}.audit values ('update m')",
        "{% do run_query('insert into ' ~ target.schema ~ '.audit select * from ' ~ this) %}",
        "alter table {{ this }} add primary key (id)",
        "create index on {{ this }} (id) -- never update m",
        "{# update {{ this }} set id = 0 #} grant update on {{ this }} to editors",
    ],
)
def test_a_post_hook_leaves_its_table_alone(hook):
    assert not writes_its_table(hook)
