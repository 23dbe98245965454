import pytest

from tests.support import Space
from tests.transforms.generation.mock import configured

SOURCES = """
    sources:
      - name: landing
        schema: landing
        tables:
          - name: people
            description: Those who pay.
            columns:
              - {name: email, description: Such as secret-zed., meta: {weir: {classification: restricted}}}
              - {name: amount, description: In euros.}
          - {name: towns}
"""
STAGED = """
    select id, town, amount, upper(email) as contact, cast(left(email, 10) as enum('secret-ann', 'secret-bob')) as tag
    from {{ source('landing', 'people') }}
"""


@pytest.fixture
def model(monkeypatch):
    with configured(monkeypatch) as server:
        yield server


@pytest.fixture(scope="session")
def published_people(build_once):
    """Each restricted value has the word `secret`. Only read it."""

    def build(folder):
        files = {
            "models/sources.yml": SOURCES,
            "models/staged.sql": STAGED,
            "models/wide.sql": "pivot (select town, email, amount from {{ source('landing', 'people') }}) on email using sum(amount)",
            "landing/people/1.csv": "id,town,amount,email\n1,Ayr,10,secret-ann@x\n2,Ayr,-5,secret-bob@x\n3,Ely,7,secret-bob@x\n",
            "landing/towns/1.csv": "name,county\nAyr,Ayrshire\nEly,Cambridgeshire\n",
        }
        Space.of(folder, files).publish()

    return build_once("generation_people", build)


@pytest.fixture
def people(published_people, tmp_path):
    return published_people.copy(tmp_path / "people")
