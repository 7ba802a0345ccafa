"""Import paths of earlier releases. Each gives the very module that now does its job."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

# Below atlasite. An entry covers the modules below it too, and the first that fits applies.
MOVED = {
    "baselines.adapted_logistic": "methods.common.site_adapting",
    "baselines.features": "methods.common.features",
    "baselines.site_adapting": "methods.common.site_adapting",
    "baselines.sparse_path": "methods.common.sparse_path",
    "baselines.tuning": "methods.common.tuning",
    "baselines": "methods.baselines",
    "data.readers": "io.readers",
    "studies.pipeline": "pipeline",
}
# Modules that are gone, with where each of their classes is now.
DISSOLVED = {
    "atlasite.models.linear": {
        "SavableComBat": "atlasite.methods.baselines.combat:ComBat",
        "SavableLogistic": "atlasite.methods.baselines.logistic:Logistic",
    },
}


def _new_name(name: str) -> str | None:
    for old, new in MOVED.items():
        if f"{name}.".startswith(prefix := f"atlasite.{old}."):
            return f"atlasite.{new}{name[len(prefix) - 1 :]}"
    return None


class _Redirection(MetaPathFinder, Loader):
    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        new = _new_name(fullname)
        return (
            ModuleSpec(fullname, self, loader_state=new) if fullname in DISSOLVED or (new and find_spec(new)) else None
        )

    def exec_module(self, module: ModuleType) -> None:
        if names := DISSOLVED.get(module.__name__):
            vars(module).update({name: resolve_name(path) for name, path in names.items()})
            return
        sys.modules[module.__name__] = import_module(module.__spec__.loader_state)  # type: ignore[union-attr]


def install() -> None:
    """It answers for the names above and no others."""
    sys.meta_path.insert(0, _Redirection())
