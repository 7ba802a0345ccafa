"""A model as one file: an uncompressed NumPy ``.npz`` archive with no pickle, described in ``docs/models.md``."""

import json
import zipfile
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
from pydantic import BaseModel
from sklearn.base import BaseEstimator

from atlasite import __version__
from atlasite.data.scans import Scans, check_scans
from atlasite.errors import InputError
from atlasite.files import atomic_write, keep_out_of_git
from atlasite.io.outputs import check_model_file
from atlasite.methods.registry import METHODS, path_of, savable
from atlasite.migrations.models import upgrade
from atlasite.models.batches import check_target_is_named
from atlasite.models.familiarity import Familiarity
from atlasite.models.inputs import AtlasInput
from atlasite.models.privacy import check_private, withheld_sites
from atlasite.models.saved import SavedModel
from atlasite.settings import parse_settings

FORMAT = 3
KIND = "atlasite model"


class _Header(BaseModel):
    kind: str
    format: Literal[1, 2, 3]
    written_by: str
    method: str
    settings: dict[str, Any]
    atlases: dict[str, AtlasInput]
    training_sites: list[str]
    training_size: tuple[int, int] | None = None  # scans and people
    arrays: list[str]
    training: list[str] = []  # the names of the arrays that sum up the training scans


def _method_of(estimator: Any) -> str:
    name = type(estimator).__name__
    found = [method for method in savable() if METHODS[method].path == path_of(type(estimator))]
    if not found:
        classes = ", ".join(METHODS[method].path.partition(":")[2] for method in savable())
        raise InputError(f"A {name} cannot be saved. Pass one of {classes}, such as a search's `best_estimator_`.")
    if any(isinstance(value, BaseEstimator) for value in estimator.get_params().values()):
        raise InputError(f"A {name} with a classifier of your own cannot be saved: a model file holds no code.")
    return found[0]


def _private(estimator: Any, scans: Scans) -> Any:
    """Return the estimator without anything from which one person's scan can be read."""
    check_private(estimator, scans, estimator._rarest_class, getattr(estimator, "_target", None))
    if (target := getattr(estimator, "target_site_", None)) is not None:
        return estimator.without_single_scans([target])
    return estimator.without_single_scans(set(scans.sites.tolist()) - set(withheld_sites(scans)))


def save_model(estimator: Any, path: str | Path, *, scans: Scans, keep_training_scans: bool = False) -> None:
    """Write a fitted classifier to one file, from which alone no one person's scan can be read.

    Two models whose training sets differ by one person do give that person's connectivity away, through their weights.
    So share one version of a model. ``docs/models.md`` says what a file reveals.

    Parameters
    ----------
    estimator : classifier
        Fitted, and of a method that ``atlasite fit`` offers.
    path : str or Path
        A file that is already there is replaced only if it is an atlasite model.
    scans : Scans
        Those that it was trained on. The file keeps their atlases and a summary of them.
    keep_training_scans : bool, default False
        Whether the file may hold, or give away, single scans. maLRR needs this to adapt to new sites later.
    """
    method = _method_of(estimator)
    if not estimator.__sklearn_is_fitted__():
        raise InputError(f"This {type(estimator).__name__} is not fitted. Call `fit` before saving it.")
    check_model_file(path := Path(path))
    check_target_is_named(getattr(estimator, "target_site_", None))
    state = (estimator if keep_training_scans else _private(estimator, check_scans(scans))).export_state()
    settings = parse_settings(type(estimator), estimator.get_params())
    training = Familiarity.of(check_scans(scans), estimator.atlases_).arrays
    header = _Header(
        kind=KIND,
        format=3,
        written_by=__version__,
        method=method,
        settings={name: value for name, value in settings.items() if name not in ("device", "verbose")},
        atlases={name: AtlasInput.of(check_scans(scans).under(name)) for name in estimator.atlases_},
        training_sites=np.unique(scans.sites).tolist(),
        training_size=(len(scans), len(set(scans.persons))),
        arrays=list(state),
        training=list(training),
    )
    arrays: dict[str, Any] = {f"state/{name}": array for name, array in state.items()}
    arrays |= {f"training/{name}": array for name, array in training.items()}
    arrays["header"] = np.frombuffer(header.model_dump_json().encode(), np.uint8)
    if pickled := [name for name, array in arrays.items() if np.asarray(array).dtype.hasobject]:
        raise ValueError(f"{pickled[0]} holds Python objects, and a model file has no pickle.")
    if keep_training_scans:
        keep_out_of_git(path.parent, path.name)
    with atomic_write(path) as file:
        np.savez(file, **arrays)


def _read(file: IO[bytes], path: Path) -> tuple[_Header, dict[str, np.ndarray], Familiarity]:
    with zipfile.ZipFile(file) as archive:
        # With nothing compressed, a model takes no more memory than it does disk.
        if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
            raise ValueError("it is compressed")
        if damaged := archive.testzip():
            raise ValueError(f"{damaged} fails its checksum")
    file.seek(0)
    with np.load(file, allow_pickle=False) as arrays:
        found = json.loads(arrays["header"].tobytes())
        if found.get("kind") != KIND:
            raise ValueError("it is another kind of archive")
        if found["format"] > FORMAT or found["method"] not in savable():
            raise InputError(
                f"{path} ({found.get('method')}, format {found['format']}) is from a newer atlasite. Upgrade atlasite."
            )
        header = _Header.model_validate(found)
        state = {name: arrays[f"state/{name}"] for name in header.arrays}
        upgrade(header.format, header.method, header.settings, state)
        if not header.training and "ids" in state:  # an older model that holds its training scans
            return header, state, Familiarity.of(Scans(state["ids"], state["persons"], state["sites"], {}))
        return header, state, Familiarity({name: arrays[f"training/{name}"] for name in header.training})


def _restore(header: _Header, state: dict[str, np.ndarray], known: Familiarity, device: str, path: Path) -> SavedModel:
    method = METHODS[header.method]
    if unknown := sorted(header.settings.keys() - method.defaults.keys()):
        raise InputError(f"{path} sets {', '.join(unknown)}, from atlasite {header.written_by}. Upgrade atlasite.")
    settings = header.settings | ({"device": device} if "device" in method.defaults else {})
    estimator = method.estimator(**parse_settings(method.estimator, settings)).restore_state(state)
    if estimator.atlases_ != list(header.atlases):
        raise ValueError("its header and its arrays name different atlases")
    if hasattr(estimator, "features_"):
        estimator.features_.region_names_ = {name: atlas.regions for name, atlas in header.atlases.items()}
    return SavedModel(
        header.method, estimator, header.atlases, header.training_sites, known, header.written_by, header.training_size
    )


def load_model(path: str | Path, *, device: str = "cpu") -> SavedModel:
    """Open a file from ``save_model`` or ``atlasite fit``; no code in it is run. Only AIDFusion uses ``device``."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no model file {path}. Check the path, or make one with `atlasite fit`.")
    with path.open("rb") as file:
        try:
            return _restore(*_read(file, path), device, path)
        except (InputError, ImportError):
            raise
        except Exception as error:  # zipfile, NumPy and the estimators each have many ways to reject damage
            cause = str(error).partition("\n")[0]
            raise InputError(f"{path} is not a whole atlasite model ({cause}). Copy it again, or fit again.") from error
