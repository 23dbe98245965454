from orchestration.cli.output import print_table


def test_a_table_is_aligned_by_the_cells_that_its_text_fills(capsys):
    print_table(["city", "n"], [("東京", 1), ("Łódź", 22), ("Oslo!", 3)])
    assert capsys.readouterr().out.splitlines() == ["city    n", "東京    1", "Łódź   22", "Oslo!   3"]
