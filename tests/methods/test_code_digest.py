"""A user's method is refitted whenever its code or its settings change, and only then."""

import ast
import subprocess
import sys

import cloudpickle
import numpy as np
import pytest

import atlasite
from atlasite import InputError
from atlasite.methods import code_digest
from atlasite.methods.code_digest import model_digest
from atlasite.methods.user_model import UserModel, method_digest

CELL = """
from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import atlasite

POWER, UNUSED, WEIGHTS = 2, 7, np.array([1.0, 4.0])


def limit():
    return 0.5


def sharpen(edges):
    return np.sign(edges) * np.abs(edges) ** POWER if "a" in {"a", "b", "c"} else edges


@dataclass
class Clip(TransformerMixin, BaseEstimator):
    low: float = -0.9

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return np.stack([np.clip(row, self.low, limit()) * WEIGHTS[0] for row in X])


model = make_pipeline(atlasite.Edges(), FunctionTransformer(sharpen), Clip(), RidgeClassifier(alpha=3))
"""


def run_cell(cell=CELL, *, as_jupyter=False):
    names = {"__name__": "__main__"}
    statements = ast.parse(cell).body
    for part in [[one] for one in statements] if as_jupyter else [statements]:
        exec(compile(ast.Module(part, []), f"cell {as_jupyter}", "exec"), names)
    return names["model"]


@pytest.fixture(scope="module")
def cohort():
    return atlasite.synthetic_cohort(24, atlases=["aal116to6"])


def test_a_cells_digest_depends_neither_on_how_it_ran_nor_on_what_the_model_does_not_use(cohort):
    expected, used = model_digest(run_cell()), run_cell()
    cloudpickle.dumps(used.fit(cohort.scans, cohort.labels))
    assert model_digest(used) == expected
    assert model_digest(run_cell("\n\n# A comment\n" + CELL, as_jupyter=True)) == expected
    assert model_digest(run_cell(CELL.replace("2, 7", "2, 8"))) == expected


@pytest.mark.slow
def test_a_cells_digest_is_the_same_in_a_kernel():
    code = f"{CELL}\nfrom atlasite.methods.code_digest import model_digest\nprint(model_digest(model))"
    shell = f"from IPython import InteractiveShell; InteractiveShell.instance().run_cell({code!r}).raise_error()"
    printed = subprocess.run([sys.executable, "-c", shell], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == model_digest(run_cell())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("alpha=3", "alpha=4"),
        ("= 2, 7", "= 3, 7"),
        ("[1.0, 4.0]", "[1.5, 4.0]"),
        ("return 0.5", "return 0.6"),
        ("np.sign", "np.tanh"),
        ("-0.9", "-0.8"),
        (") * WEIGHTS", ") / WEIGHTS"),
    ],
)
def test_a_cells_digest_follows_its_settings_globals_functions_and_classes(old, new):
    assert model_digest(run_cell(CELL.replace(old, new))) != model_digest(run_cell())


def test_the_digest_follows_an_installed_package(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    folders = [*code_digest._library_folders(), tmp_path.resolve()]
    monkeypatch.setattr(code_digest, "_library_folders", lambda: folders)
    model, found = run_cell(CELL.replace("    return 0.5", "    import a_library\n    return 0.5")), set()
    for version in ("1.0", "1.1"):
        (tmp_path / "a_library.py").write_text(f"__version__ = '{version}'")
        code_digest._installed_digest.cache_clear()
        found.add(model_digest(model))
    assert len(found) == 2


def test_an_object_from_a_cell_is_fitted_after_travelling_to_a_worker(cohort):
    model = run_cell()
    sent = cloudpickle.loads(cloudpickle.dumps(UserModel(model=model, name="mine", digest=model_digest(model))))
    found = sent.fit(cohort.scans, cohort.labels).decision_function(cohort.scans)[:, 1]
    np.testing.assert_array_equal(found, model.fit(cohort.scans, cohort.labels).decision_function(cohort.scans))


METHOD = """
import importlib, json, pathlib, sys
from sklearn.linear_model import RidgeClassifier
import atlasite

HERE = pathlib.Path(__file__).parent
{top}

class Mine(RidgeClassifier):
    def fit(self, scans, y):
        {fit}
        self.strength_ = value
        return super().fit(atlasite.Edges().fit_transform(scans), y)

def make():
    return Mine({make})
"""
ROUTES = {
    "a neighbour": ("helper.py", {"top": "from helper import value"}),
    "a neighbour's neighbour": ("helper.py", {"top": "from between import value"}),
    "inside fit": ("helper.py", {"fit": "from helper import value"}),
    "by name": ("helper.py", {"top": "value = importlib.import_module('helper').value"}),
    "a folder": ("tools/deep/helper.py", {"fit": "from tools.deep.helper import value"}),
    "far away": (
        "../lib/far.py",
        {"top": "sys.path.append(str(HERE.parent / 'lib'))", "fit": "from far import value"},
    ),
    "a setting": ("alpha.txt", {"make": "int((HERE / 'alpha.txt').read_text()[8:])", "fit": "value = self.alpha"}),
}


@pytest.fixture
def write_method(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (folder := tmp_path / "project").mkdir()

    def write(name, value, parts):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"value = {value}")
        (folder / "between.py").write_text("from helper import value")
        (folder / "mine.py").write_text(METHOD.format(**{"top": "", "fit": "pass", "make": ""} | parts))
        return f"{folder}/mine.py:make"

    return write


@pytest.mark.parametrize(("name", "parts"), ROUTES.values(), ids=ROUTES)
def test_a_change_to_what_a_file_uses_makes_a_new_fit_with_the_new_code(write_method, cohort, tmp_path, name, parts):
    digests = []
    for value in (1, 20):
        digests.append(method_digest(given := write_method(name, value, parts)))
        model = UserModel(digest=digests[-1], location=given).fit(cohort.scans, cohort.labels)
        assert model.model_.strength_ == value
    (tmp_path / "project" / "unrelated.py").write_text("value = 3")
    assert digests[0] != digests[1] == method_digest(given)


def test_a_worker_refuses_code_that_changed_after_the_fit_was_planned(write_method, cohort):
    name, parts = ROUTES["inside fit"]
    planned = method_digest(write_method(name, 1, parts))
    with pytest.raises(InputError, match="or a file that it imports, changed during the run"):
        UserModel(digest=planned, location=write_method(name, 20, parts)).fit(cohort.scans, cohort.labels)


def test_an_import_that_cannot_be_foreseen_is_refused_every_time(write_method, cohort):
    given = write_method("hidden.py", 1, {"fit": "value = importlib.import_module('hidden').value"})
    model = UserModel(digest=method_digest(given), location=given)
    for _ in range(2):
        with pytest.raises(InputError, match=r"loaded .*hidden\.py .* Import it at the top"):
            model.fit(cohort.scans, cohort.labels)
