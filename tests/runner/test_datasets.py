import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from atlasite import InputError
from atlasite.cli import main
from atlasite.io.store import read_cohort
from atlasite.params import load_params
from atlasite.report import verdicts
from atlasite.report.claims import claim_row
from atlasite.report.published import claims
from atlasite.runner import preparation, rosters
from atlasite.runner.datasets import Dataset
from atlasite.runner.ledger import Ledger
from atlasite.studies.workspace import Workspace
from cohort_files import small_cohort, write_ddnn, write_participants, write_series
from runs import open_dataset


def neurocon(folder, n_scans=4, atlases=("aal116", "schaefer100")):
    return write_ddnn(folder / "data/neurocon", small_cohort(n_scans, atlases))


def test_the_prepared_cohort_is_the_whole_cohort(tmp_path):
    dataset = open_dataset(tmp_path)
    stored = read_cohort(dataset.file)
    assert Dataset(dataset.params, stored, dataset.file, tmp_path).digest == dataset.digest
    pd.testing.assert_frame_equal(stored.confounds, dataset.cohort.confounds)
    assert stored.synthetic


def test_a_misspelt_site_in_a_users_parameters_is_refused(tmp_path):
    assert open_dataset(tmp_path, "sites.focus=site1").params.sites.focus == "site1"
    with pytest.raises(InputError, match=r"No scan is from the site 'Site1'\. Did you mean 'site1'"):
        open_dataset(tmp_path, "sites.focus=Site1")


def test_it_follows_its_files_and_stands_for_absent_ones_only_when_allowed(tmp_path, capsys):
    neurocon(tmp_path)
    assert len(open_dataset(tmp_path, name="neurocon").cohort) == 4
    neurocon(tmp_path, 6)
    dataset = open_dataset(tmp_path, name="neurocon")
    assert len(dataset.cohort) == 6
    dataset.file.write_bytes(dataset.file.read_bytes()[:-99])
    assert open_dataset(tmp_path, name="neurocon").digest == dataset.digest
    shutil.rmtree(tmp_path / "data")
    run = ["run", "neurocon", "--only", "01", "--data-dir", str(tmp_path / "data"), "--output-dir", str(tmp_path)]
    assert main(run) == 2
    assert f"No cohort was found in {tmp_path / 'data/neurocon'}, and" in capsys.readouterr().err
    assert main([*run, "--fits-only"]) == 0
    out, err = capsys.readouterr()
    assert "6 scans" in out and "uses the copy that an earlier run cached" in err


def test_it_follows_scans_behind_a_link_and_a_table_two_folders_up(tmp_path):
    truth, derivatives = small_cohort(), tmp_path / "study/derivatives/xcp_d"
    write_participants(tmp_path / "study", truth)
    derivatives.mkdir(parents=True)
    paths = [tmp_path / "store" / scan / "func" / f"{scan}_seg-mine_stat-mean_timeseries.tsv" for scan in truth.ids]
    for path, series in zip(paths, truth.scans.series("aal116to6"), strict=True):
        write_series(path, series, list("abcdef"))
        (derivatives / path.parts[-3]).symlink_to(path.parents[1])
    (file := tmp_path / "p.yaml").write_text(f"cohort: {{folder: {derivatives}}}\natlases: [mine]\n")

    def prepared():
        return preparation.prepare(load_params(str(file)), tmp_path, tmp_path / "cache")

    assert prepared().file.stat().st_mtime_ns == prepared().file.stat().st_mtime_ns
    write_series(paths[0], truth.scans.series("aal116to6")[0][:15], list("abcdef"))
    assert len(prepared().cohort.scans.series("mine")[0]) == 15
    write_participants(tmp_path / "study", replace(truth, labels=truth.labels[::-1]))
    assert prepared().cohort.labels.tolist() == truth.labels[::-1].tolist() != truth.labels.tolist()


@pytest.mark.parametrize(
    ("place", "found"),
    [
        ("cpac/nofilt_global", "cpac/nofilt_global, not cpac/filt_noglobal, and"),
        (".", "no folder names"),
        ("cpac/filt_noglobal", "decided:"),
    ],
)
def test_another_copy_of_abide_is_named_and_decides_no_claim(tmp_path, place, found):
    ids = [f"Pitt_005000{number}" for number in range(4)]
    for scan, series in zip(ids, small_cohort(4, ["aal116"]).scans.series("aal116"), strict=True):
        write_series(tmp_path / "ABIDE_pcp" / place / f"{scan}_rois_aal.1D", series)
    pd.DataFrame({"FILE_ID": ids, "DX_GROUP": [1, 2] * 2}).to_csv(tmp_path / "ABIDE_pcp/pheno.csv")
    workspace = Workspace.prepared(params := load_params("abide"), tmp_path, tmp_path / "outputs", download=False)
    rosters.register(workspace.dataset, ledger := Ledger(tmp_path / "ledger"))
    for dataset in (workspace.dataset, rosters.without_signals(params, tmp_path, ledger)):
        row = claim_row(claims()["main/ABIDE"], verdicts.check(True, "66"), dataset)
        assert row["verdict"] == "inconclusive"
        assert found in row["note"]
        assert "its 4 scans are not the 871" in row["note"]


def test_substitutes_stand_in_only_for_absent_atlases(tmp_path):
    neurocon(tmp_path, atlases=("aal116", "ho48"))
    dataset = open_dataset(tmp_path, "substitutes.atlases=[aal116, ho48to9]", name="neurocon")
    assert dataset.atlases == ["aal116", "ho48to9"]
    assert dataset.cohort.scans.connectivity("ho48to9").shape == (4, 9, 9)
    neurocon(tmp_path, atlases=("aal116", "ho48", "schaefer100"))
    assert open_dataset(tmp_path, "substitutes.atlases=[aal116, ho48]", name="neurocon").atlases[1] == "schaefer100"


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("atlases=[aal161]", "Did you mean 'aal116'"),
        ("positive_class=pateint", "'patient'"),
        ("sites.focus=NYU", "'NYU'"),
    ],
)
def test_a_name_that_the_cohort_lacks(tmp_path, override, message):
    neurocon(tmp_path)
    with pytest.raises(InputError, match=message):
        open_dataset(tmp_path, override, name="neurocon")


def test_abide_is_downloaded_only_when_absent_and_never_in_a_dry_run(tmp_path, monkeypatch):
    asked = []

    def download(data_dir, atlases):
        asked.append(atlases)
        write_ddnn(data_dir / "ABIDE_pcp", small_cohort(4, ["aal116"]))

    monkeypatch.setattr(preparation, "download_abide", download)
    params = load_params("abide", ["positive_class=patient"])
    with pytest.raises(preparation.AbsentError, match="downloads"):
        preparation.prepare(params, tmp_path, tmp_path / "cache", dry_run=True)
    assert not asked
    for cache in ("first", "second"):
        preparation.prepare(params, tmp_path, tmp_path / cache)
    assert asked == [["aal116", "ho110", "cc200"]]
    monkeypatch.setattr(preparation, "download_unfinished", lambda _: len(asked) < 2)
    preparation.prepare(params, tmp_path, tmp_path / "second")
    assert len(asked) == 2


@pytest.mark.slow
def test_real_abide_takes_the_substitutes(real_data, tmp_path):
    dataset = preparation.prepare(load_params("abide"), real_data, tmp_path, dry_run=True)
    assert dataset.more_atlases == ["aal116", "ho110", "cc200"]
    assert dataset.large_sites == ["NYU", "LEUVEN", "UCLA", "UM", "USM"]
    assert (len(dataset.sites), len(np.unique(dataset.cohort.sites))) == (16, 17)
