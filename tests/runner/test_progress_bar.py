import pytest

from atlasite.runner.progress import Progress


@pytest.mark.parametrize(("work", "shown"), [(0.01, False), (30, True)])
def test_the_time_left_is_not_guessed_from_a_sliver_of_the_work(work, shown, capsys):
    with Progress("fits", 2, 100) as progress:
        progress.advance(work)
    last = capsys.readouterr().err.strip().splitlines()[-1]
    assert last.startswith("1/2 fits")
    assert ("left" in last) == shown
