"""From a parameter file to a prepared cohort: its files are downloaded, read and stored as one."""

import hashlib
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from atlasite.data.atlases import builtin_names
from atlasite.data.cohort import Cohort
from atlasite.data.merging import merge_signals, parse_merged
from atlasite.data.scans import Scans
from atlasite.data.synthetic import synthetic_cohort
from atlasite.errors import InputError, suggest
from atlasite.files import make_private
from atlasite.io.download import DERIVATIVES, FOLDER, PIPELINE, atlases_to_add, download_abide, download_unfinished
from atlasite.io.loading import available_atlases, file_states, input_files, load_cohort
from atlasite.io.store import read_prepared, write_cohort
from atlasite.params import Params
from atlasite.runner import abide
from atlasite.runner.datasets import Dataset, digest_of
from atlasite.runner.progress import tell


class AbsentError(InputError):
    """A dataset's files are not there, and its parameter file says how to obtain them."""


class NoCohortError(InputError):
    """A user's own cohort is not where its parameter file says."""


def _folder(params: Params, data_dir: Path) -> Path:
    return data_dir / Path((params.cohort or {})["folder"]).expanduser()


def _arguments(params: Params, data_dir: Path) -> dict[str, Any]:
    """Return the arguments of ``load_cohort``, with their paths resolved against ``data_dir``."""
    arguments: dict[str, Any] = params.cohort_arguments() | {"folder": _folder(params, data_dir)}
    if arguments.get("phenotype"):
        arguments["phenotype"] = arguments["folder"] / Path(arguments["phenotype"]).expanduser()
        if params.optional_phenotype and not arguments["phenotype"].exists():
            arguments["phenotype"] = None
    return arguments


def _available(params: Params, data_dir: Path) -> list[str]:
    sources = [merged[0] for name in params.all_atlases() if (merged := parse_merged(name))]
    return available_atlases(**_arguments(params, data_dir), atlases=[*params.all_atlases(), *sources])


def is_present(params: Params, data_dir: Path) -> bool:
    """Return whether a parameter file describes a real dataset whose files are all in ``data_dir``."""
    unfinished = params.download is not None and download_unfinished(data_dir)
    return params.cohort is not None and not unfinished and bool(_available(params, data_dir))


def prepared_file(params: Params, cache: Path) -> Path:
    """Return the path of a parameter file's prepared cohort in the folder ``cache``."""
    recipe = [params.cohort, params.synthetic, params.global_signal, params.all_atlases()]
    return cache / "cohorts" / f"{params.name}-{digest_of(recipe)[:12]}.npz"


@cache
def _code_digest() -> str:
    """Return a digest of the package's files that take part in preparing a cohort."""
    package = Path(__file__).parents[1]
    files = [file for folder in ("data", "io") for file in sorted((package / folder).rglob("*.*"))]
    files = [file for file in files if file.is_file() and "__pycache__" not in file.parts]
    files += [Path(abide.__file__), Path(__file__)]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _origin(params: Params, data_dir: Path) -> str:
    """Return a digest that changes when the cohort's files do, or the code that reads them."""
    if params.cohort is None:
        return _code_digest()
    arguments = _arguments(params, data_dir)
    files = file_states(input_files(arguments["folder"], arguments.get("phenotype")))
    return digest_of([files, params.paper_cohort, params.optional_phenotype, _code_digest()])


def _read(params: Params, data_dir: Path) -> Cohort:
    """Read the cohort under those of the wanted atlases that the folder has, or that can be merged from them."""
    folder, available = _folder(params, data_dir), _available(params, data_dir)
    sources = {}
    for name in params.all_atlases():
        merged = None if name in available else parse_merged(name)
        source = merged[0] if merged else name
        if source in available:
            sources[name] = source
        elif source not in (*builtin_names(), "basc122", *(DERIVATIVES if params.download else ())):
            raise InputError(f"{folder} has no atlas {source!r}. {suggest(source, available)}")
    if not sources:
        raise InputError(f"{folder} has only the atlases {', '.join(available)}. Name some of them in `atlases`.")

    arguments = _arguments(params, data_dir)
    cohort = load_cohort(**arguments, atlases=list(dict.fromkeys(sources.values())))
    if (table := params.cohort_arguments().get("phenotype")) and arguments["phenotype"] is None:
        note = f"The table {table} is absent, so its sites and confounds are not used. With it, the folds may differ."
        cohort = replace(cohort, notes=(note, *cohort.notes))
    if params.paper_cohort == "ABIDE":
        cohort = replace(cohort, notes=(*abide.differences(cohort), *cohort.notes))
    signals = {}
    for name, source in sources.items():
        merged = parse_merged(name) if name != source else None
        signals[name] = merge_signals(cohort.scans.under(source), merged[1]) if merged else cohort.scans.under(name)
    return replace(cohort, scans=Scans(cohort.ids, cohort.persons, cohort.sites, signals))


def _absence(params: Params, data_dir: Path) -> InputError:
    if params.obtain:
        return AbsentError(f"The data folder has no cohort in {_folder(params, Path())}. {params.obtain}")
    return NoCohortError(f"No cohort was found in {_folder(params, data_dir)}. Check `cohort.folder` and --data-dir.")


def _download(params: Params, data_dir: Path, is_prepared: bool) -> None:
    """Download ABIDE unless a prepared cohort will do, or add the atlases that an earlier download lacks."""
    if not (data_dir / FOLDER / PIPELINE).resolve().is_relative_to(_folder(params, data_dir).resolve()):
        return
    sources = dict.fromkeys((parse_merged(name) or [name])[0] for name in params.all_atlases())
    wanted = [name for name in sources if name in DERIVATIVES]
    if not is_present(params, data_dir):
        if wanted and (not is_prepared or download_unfinished(data_dir)):
            download_abide(data_dir, wanted)
    elif lacking := atlases_to_add(data_dir, wanted):
        try:
            download_abide(data_dir, lacking)
        except InputError as error:
            tell(f"{params.name} goes on without {', '.join(lacking)}. {error}")


def prepare(
    params: Params,
    data_dir: Path,
    cache: Path,
    *,
    dry_run: bool = False,
    download: bool = True,
    allow_cached: bool = False,
) -> Dataset:
    """Return a parameter file's dataset, reading its files unless the prepared cohort is up to date.

    Parameters
    ----------
    params : Params
        The parameter file.
    data_dir : Path
        The folder of the data.
    cache : Path
        The folder of the prepared cohorts.
    dry_run : bool
        Download and write nothing.
    download : bool
        Whether absent files may be downloaded.
    allow_cached : bool
        Whether the prepared cohort will do when the files are absent, as on a compute node.
    """
    if not dry_run:
        make_private(cache)
    file = prepared_file(params, cache)
    try:
        (cohort, origin), refusal = read_prepared(file), ""
    except InputError as error:
        cohort, origin, refusal = None, None, str(error) if file.exists() else ""

    if params.cohort is not None and params.download and download and not dry_run:
        _download(params, data_dir, is_prepared=allow_cached and cohort is not None)
    if params.cohort is not None and not is_present(params, data_dir):
        if cohort is None:
            absence = _absence(params, data_dir)
            raise type(absence)(f"{absence} {refusal}".strip())
        absent = f"No cohort was found in {_folder(params, data_dir)}"
        if not allow_cached:
            raise InputError(
                f"{absent}, and the copy that an earlier run cached may be out of date. Check `cohort.folder` and "
                "--data-dir. To go on without the files, use `atlasite run` with --fits-only or --collect."
            )
        tell(f"{params.name}: {absent}, so this uses the copy that an earlier run cached in {file}.")
        return Dataset(params, cohort, file, data_dir)

    current = _origin(params, data_dir)
    if cohort is None or origin != current:
        if params.cohort is None:
            cohort = synthetic_cohort(atlases=params.all_atlases(), **params.cohort_arguments())
        else:
            cohort = _read(params, data_dir)
        if params.global_signal:
            cohort = replace(cohort, scans=cohort.scans.without_global_signal())
        if not dry_run:
            write_cohort(cohort, file, current)
    return Dataset(params, cohort, file, data_dir)
