from collections import Counter
from types import SimpleNamespace

from atlasite.runner.verification import draw


class Job:
    def __init__(self, method):
        self.method = SimpleNamespace(name=method)


JOBS = [Job(name) for name in ["majority"] * 200 + ["svm"] * 5 + ["aidfusion"]]


def test_a_draw_takes_every_method_once_before_it_takes_any_twice():
    assert Counter(job.method.name for job in draw(JOBS, 3)) == {"majority": 1, "svm": 1, "aidfusion": 1}
    assert Counter(job.method.name for job in draw(JOBS, 7)) == {"majority": 3, "svm": 3, "aidfusion": 1}


def test_any_method_and_any_of_its_fits_can_be_drawn_first():
    assert {draw(JOBS, 1)[0] for _ in range(500)} >= set(JOBS[200:])


def test_a_draw_of_more_than_there_are_has_each_once():
    assert Counter(draw(JOBS, 999)) == Counter(JOBS)
