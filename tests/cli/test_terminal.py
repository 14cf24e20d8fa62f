"""`kosumi terminal`."""

from helpers import run


def test_a_game_in_the_terminal():
    done = run("terminal", "--visits", 10, text="E5\nE5\nundo\nundo\nC3\nresign\n")
    assert done.stdout.count("kosumi plays") == 2
    for words in ("occupied", "no move of yours", "You resign"):
        assert words in done.stdout


def test_the_count_uses_the_usual_komi_of_the_rules():
    done = run("terminal", "--size", 4, "--visits", 10, "--rules", "japanese", text="pass\n" * 40)
    assert "6.5 komi" in done.stdout
    assert "Result: W+" in done.stdout
