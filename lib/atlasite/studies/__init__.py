"""The studies. Notebooks 02 to 11 declare their experiments themselves, and a module here judges the results.

Such a module has ``present(report)``, which adds the answers and the findings on the papers' claims. A notebook with no
module gets its tables as they are. Notebooks 01 and 12 have nothing to declare, so their modules have ``plan(dataset)``
and ``summarise(results)`` instead.

A study that looks at signals or confounds does so in ``measure(dataset)``, whose result the ledger keeps. One whose
fits come in rounds has ``needless(results)``, which gives the rows of later rounds that need not run.
"""

from collections.abc import Iterable
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from atlasite.errors import InputError

# These explain the methods. They have no module, no fits and no tables.
METHOD_NOTEBOOKS = ("00_how_aidfusion_works", "00_how_malrr_works")
# A new study needs a line here. Its module, if it has one, is named as its notebook is, without the number.
NOTEBOOKS = (
    "01_data_prep",
    "02_main_results",
    "03_more_atlases",
    "04_resolution",
    "05_ablations",
    "06_hyperparameters",
    "07_synthetic_adaptation",
    "08_convergence",
    "09_multisite",
    "10_interpretation",
    "11_beyond_the_papers",
    "12_your_study",
)


# The order in which their fits run: the papers' main tables first, and the search, which costs most, last.
# A study that is not listed goes first.
IMPORTANCE = ("02", "05", "10", "07", "09", "11", "12", "03", "04", "08", "06")


def studies_among(notebooks: Iterable[str]) -> list[str]:
    """Return those of the notebooks that have a study."""
    return [name for name in notebooks if name not in METHOD_NOTEBOOKS]


def by_importance(notebooks: Iterable[str]) -> list[str]:
    """Return the notebooks in the order in which their fits run."""
    return sorted(notebooks, key=lambda name: IMPORTANCE.index(name[:2]) if name[:2] in IMPORTANCE else -1)


def module_of(notebook: str) -> ModuleType:
    """Return the module of a notebook's study; an empty one if the package has none."""
    name = f"{__name__}.{notebook[3:]}"
    return import_module(name) if find_spec(name) else ModuleType(name)


def choose_notebooks(only: str | None) -> list[str]:
    """Return the notebooks in a list such as ``2,08,multisite``, in the order given; None chooses all."""
    every, chosen = [*METHOD_NOTEBOOKS, *NOTEBOOKS], []
    if only is None:
        return every
    for part in map(str.strip, only.split(",")):
        if not (found := [name for name in every if part in (name, name[:2], name[3:], str(int(name[:2])))]):
            raise InputError(f"--only: there is no notebook {part!r}. Choose from {', '.join(every)}.")
        chosen += found
    return list(dict.fromkeys(chosen))
