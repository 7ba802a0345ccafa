import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from atlasite import InputError
from atlasite.data.scans import Scans, Signals
from atlasite.methods.registry import METHODS
from atlasite.runner import fits, rosters
from atlasite.runner import ledger as ledgers
from atlasite.runner.fits import make_job
from atlasite.runner.ledger import FitRecord, Ledger
from atlasite.studies import NOTEBOOKS
from atlasite.studies.rows import kfold
from atlasite.studies.workspace import Workspace
from runs import open_dataset


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return open_dataset(tmp_path_factory.mktemp("smoke"))


def key(dataset, fold=0, **settings):
    return make_job(dataset, kfold(dataset, "aidfusion", dataset.atlases, **settings).fits[fold]).key


def with_series(dataset, change):
    scans = dataset.cohort.scans
    signals = {name: Signals.from_series(one.atlas, change(list(one.arrays))) for name, one in scans.signals.items()}
    return replace(dataset, cohort=replace(dataset.cohort, scans=Scans(scans.ids, scans.persons, scans.sites, signals)))


@pytest.mark.slow
def test_the_key_covers_data_ids_settings_seed_and_revision(tmp_path, dataset, monkeypatch):
    changes = ["synthetic.effect=0.1", "seed=1", "folds=3", "networks.width=9", "global_signal=true"]
    keys = [key(dataset), key(dataset, fold=1), key(dataset, k=3), key(dataset, random_state=7)]
    keys += [key(open_dataset(tmp_path, one)) for one in changes]
    monkeypatch.setattr(fits, "METHODS", {"aidfusion": replace(METHODS["aidfusion"], revision=99)})
    keys.append(key(dataset))
    assert len(set(keys)) == len(keys)


def test_the_key_ignores_what_does_not_change_a_fit(tmp_path, dataset):
    assert key(dataset, lambda_orthogonal=1.0) == key(dataset)
    for change in ("name=other", "settings.gcn.width=3", "resolutions=[cc200to9]", "max_network_folds=1"):
        assert key(open_dataset(tmp_path, change)) == key(dataset)


def rounded(series):
    return [np.round(one / one.std(axis=0) * 128) / 128 for one in series]


def one_region_replaced(series):
    series[5] = np.column_stack([series[5][::-1, 0], series[5][:, 1:]])
    return series


def two_scans_swapped(series):
    second = next(row for row in range(1, len(series)) if series[row].shape == series[0].shape)
    series[0], series[second] = series[second], series[0]
    return series


def smoothed(series):
    return [one + 0.3 * np.roll(one, 1, axis=0) for one in series]


@pytest.mark.parametrize("change", [rounded, one_region_replaced, two_scans_swapped, smoothed])
def test_only_a_rounded_copy_shares_published_records(tmp_path, dataset, change, monkeypatch):
    monkeypatch.setattr(ledgers, "PUBLIC", ("smoke",))
    rosters.register(dataset, ledger := Ledger(tmp_path, public=True))
    copy = rosters.recognise(with_series(dataset, change), ledger)
    assert copy.digest != dataset.digest
    assert (key(copy) == key(dataset)) == (change is rounded)
    assert (dataset.digest in rosters.digests_of(copy, ledger)) == (change is rounded)
    assert ("do not match" in rosters.describe_mismatch(copy, ledger)) == (change is not rounded)


@pytest.mark.parametrize(
    ("names", "public", "regions"), [((), False, 200), ((), True, 200), (("smoke",), False, 200), (("smoke",), True, 9)]
)
def test_other_signals_must_match_exactly(tmp_path, dataset, monkeypatch, names, public, regions):
    """A user's own, even with the sketches that earlier releases wrote; or published ones under a fine atlas."""
    monkeypatch.setattr(ledgers, "PUBLIC", names)
    monkeypatch.setattr(rosters, "MAX_REGIONS", regions)
    rosters.register(dataset, ledger := Ledger(tmp_path, public=public))
    assert key(rosters.recognise(with_series(dataset, rounded), ledger)) != key(dataset)
    assert key(rosters.recognise(dataset, ledger)) == key(dataset)


@pytest.mark.slow
def test_the_roster_alone_plans_the_same_fits(tmp_path, dataset):
    rosters.register(dataset, ledger := Ledger(tmp_path))
    bare = rosters.without_signals(dataset.params, tmp_path, ledger)
    assert bare.cohort.summary == dataset.cohort.summary
    for name in NOTEBOOKS:
        plans = ((one, Workspace(one, tmp_path, ledger).plan(name)) for one in (dataset, bare))
        with_signals, without = ([make_job(one, fit).key for fit in fits] for one, fits in plans)
        assert with_signals == without
    assert rosters.without_signals(dataset.params.model_copy(update={"global_signal": True}), tmp_path, ledger) is None


@pytest.mark.slow
def test_damage_never_yields_a_wrong_record(tmp_path):
    ledger, scores = Ledger(tmp_path), np.random.default_rng(0).random((9, 2))
    ledger.write("key", FitRecord({"scores": scores}, 1.0, [], {}), {})
    path = tmp_path / "records/key.npz"
    whole = path.read_bytes()
    flipped = (whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :] for at in range(len(whole)))
    refused = 0
    for damaged in (b"", whole[:-30], *flipped):
        path.write_bytes(damaged)
        outcome = ledger.read("key")
        refused += outcome is None
        assert outcome is None or np.array_equal(outcome["scores"], scores)
    assert refused > len(whole) / 2
    path.with_stem("other").write_bytes(whole)
    assert ledger.read("other") is ledger.read("absent") is None
    assert [line.split()[0] for line in ledger.damage_report()] == [str(path), str(path.with_stem("other"))]


def test_a_record_past_the_limit_is_not_unpacked(tmp_path, monkeypatch):
    (ledger := Ledger(tmp_path)).write("key", FitRecord({"scores": np.zeros(2**18)}, 1.0, [], {}), {})
    assert ledger.read("key")
    monkeypatch.setattr(ledgers, "MAX_BYTES", 2**20)
    assert ledger.read("key") is None
    assert "limit of 1 MiB" in ledger.damage_report()[0]


@pytest.mark.parametrize("values", [2**29, 2**50, 2**70])
def test_a_record_that_declares_more_than_it_holds_is_damaged(tmp_path, values):
    (tmp_path / "records").mkdir()
    with zipfile.ZipFile(tmp_path / "records/key.npz", "w") as archive, archive.open("header.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": (values,)})
    assert Ledger(tmp_path).read("key") is None


def test_a_newer_record_is_not_taken_for_damage(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(ledgers, "FORMAT", 2)
        Ledger(tmp_path).write("key", FitRecord({}, 1.0, [], {}), {})
    with pytest.raises(InputError, match="newer atlasite"):
        Ledger(tmp_path).read("key")


def test_bulky_diagnostics_stay_only_where_a_figure_asks(tmp_path):
    arrays = dict.fromkeys(("scores", "attention/a", "edge_weight"), np.zeros(3000)) | {"loss": np.zeros(50)}
    (ledger := Ledger(tmp_path)).write("key", FitRecord(arrays, 1.0, [], {}).keeping(("attention/",)), {})
    assert set(ledger.read("key", ("attention/",)).arrays) == {"scores", "attention/a", "loss"}
    assert ledger.read("key", ("edge_",)) is None


def test_a_fit_keeps_what_another_notebook_draws(tmp_path, dataset):
    workspace = Workspace(dataset, tmp_path, Ledger(tmp_path))
    keeps = {(job.row.method, job.row.variant): job.keeps for job in workspace.jobs(workspace.plans["02_main_results"])}
    assert keeps["aidfusion", "released"] == ("attention/", "pooled_difference", "similarity_difference")
    assert keeps["aidfusion", "paper"] == ()


def test_git_sees_only_the_published_cohort(tmp_path, dataset, monkeypatch):
    monkeypatch.setattr(ledgers, "BUNDLED", tmp_path)
    published = Ledger.of("abide", tmp_path / "outputs")
    other = replace(dataset, cohort=dataset.cohort[:40])
    for one in (dataset, other):
        rosters.register(one, rosters.ledger_for(one, published))
    rosters.register(dataset, Ledger.of("mine", tmp_path / "outputs"))
    ignored = {path.parent.relative_to(tmp_path).as_posix() for path in tmp_path.rglob(".gitignore")}
    assert ignored == {"outputs/abide/ledger/private", "outputs/mine/ledger"}
    assert [len(entry.arrays["ids"]) for entry in Ledger(published.folder).entries("cohorts")] == [48]
    assert "names single scans" in (published.folder / "README.md").read_text()


def test_the_ledger_of_release_8c5b055_opens_whole(tmp_path):
    """The archive is what that release wrote for a tiny synthetic cohort."""
    zipfile.ZipFile(Path(__file__).with_name("release_8c5b055.zip")).extractall(tmp_path)
    ledger, written = Ledger(tmp_path / "outputs/tiny/ledger"), pd.read_csv(tmp_path / "outputs/tiny/results.csv")
    records = [ledger.read(entry.header["key"]) for entry in ledger.entries("records")]
    assert sorted(len(record["scores"]) for record in records) == sorted(written["n_test"]) == [12] * 4
    [cohort] = ledger.entries("cohorts")
    assert (len(cohort.arrays["ids"]), len(ledger.entries("signals")), ledger.damage_report()) == (24, 2, [])
