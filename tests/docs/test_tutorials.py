import pytest

from tests.docs.pages import execute, follow, matches


@pytest.mark.slow
def test_the_tutorial_on_the_sample(tmp_path):
    follow("tutorial.md", tmp_path)


@pytest.mark.slow
def test_the_tutorial_on_a_plain_dbt_project(tmp_path):
    follow("tutorial-dbt-project.md", tmp_path)


@pytest.mark.parametrize(
    ("shown", "exact", "loose"),
    [
        ("a  1\nb  2\nc  3\n", True, True),
        ("a ...\n...\nc  3\n", True, True),
        ("a 1\nc 3\n", False, True),
        ("a  1\nb  9\nc  3\n", False, False),
        ("c  3\n...\na  1\n", False, False),
    ],
)
def test_output_is_compared_with_the_page(shown, exact, loose):
    printed = "a  1\nb  2\nc  3\n"
    assert (matches(shown, printed), matches(shown, printed, exact=False)) == (exact, loose)


def test_a_status_that_the_page_does_not_state_fails(tmp_path):
    execute("false  # exits with 1", "", tmp_path, exact=True)
    with pytest.raises(AssertionError):
        execute("false", "", tmp_path, exact=True)
