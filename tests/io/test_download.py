import socket
from itertools import repeat

import pytest

from atlasite import InputError, load_cohort
from atlasite.cli import main
from atlasite.io import transfer
from atlasite.io.download import PHENOTYPE, atlases_to_add, download_abide, download_unfinished, quality_checked
from atlasite.params import load_params
from atlasite.runner.preparation import prepare
from cohort_files import small_cohort, write_series
from pcp_stand_in import Bucket


@pytest.fixture(autouse=True)
def bucket(tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "FIRST_PAUSE", 0)
    bucket, truth = Bucket(tmp_path / "bucket", 2), small_cohort(atlases=["aal116", "cc200"])
    for name, derivative in {"aal116": "rois_aal", "cc200": "rois_cc400"}.items():
        header = [f"#{label}" for label in truth.scans.atlas(name).labels]
        for scan, series in zip(bucket.scans, truth.scans.series(name), strict=False):
            write_series(bucket.path(scan, derivative), series, header)
    with bucket.served(monkeypatch):
        yield bucket


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.mark.parametrize(("fault", "cause"), [(None, "404"), ("<html>Sign in</html>", "web page"), ("", "empty")])
def test_a_lasting_fault_says_why_at_once_and_the_download_resumes(data, bucket, monkeypatch, fault, cause):
    monkeypatch.setattr(transfer, "CONNECTIONS", 1)
    first, second = (bucket.path(scan, "rois_aal") for scan in bucket.scans)
    whole = second.read_text()
    second.unlink() if fault is None else second.write_text(fault)
    assert not download_unfinished(data)
    with pytest.raises(InputError, match=rf"Could not download ABIDE \(.*{cause}.*run again to resume"):
        download_abide(data, ["aal116"])
    assert download_unfinished(data)

    second.write_text(whole)
    download_abide(data, ["AAL"])
    assert not download_unfinished(data)
    assert bucket.requests == {PHENOTYPE: 1, first.name: 1, second.name: 2}
    assert load_cohort(data / "ABIDE_pcp").labels.tolist() == ["autism", "control"]


def test_passing_faults_are_retried_and_progress_is_shown(data, bucket, capsys):
    served = bucket.path(bucket.scans[0], "rois_aal")
    bucket.faults[served.name] = iter([503, "cut", "drop", 429])
    download_abide(data, ["aal116"])
    assert next(data.rglob(served.name)).read_bytes() == served.read_bytes()
    assert "Downloading ABIDE under aal116: 2/2 files" in capsys.readouterr().err


def test_retries_end_and_leave_no_part_of_a_file(data, bucket):
    name = bucket.path(bucket.scans[0], "rois_aal").name
    bucket.faults[name] = repeat("cut")
    with pytest.raises(InputError, match="kept failing"):
        download_abide(data, ["aal116"])
    assert bucket.requests[name] == transfer.ATTEMPTS
    assert not [*data.rglob(name), *data.rglob("*.partial")]


def test_with_no_network_there_is_one_attempt(data, monkeypatch):
    lookups = []

    def no_network(*arguments):
        lookups.append(arguments)
        raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")

    monkeypatch.setattr(socket, "getaddrinfo", no_network)
    with pytest.raises(InputError, match="no network"):
        download_abide(data, ["aal116"])
    assert len(lookups) == 1


def test_a_missing_atlas_is_added_whole_or_not_at_all(data, bucket):
    wanted = ["aal116", "cc400", "schaefer100"]
    assert atlases_to_add(data, wanted) == []
    download_abide(data, ["aal116"])
    assert atlases_to_add(data, wanted) == ["cc400"]

    command = ["download", "abide", "--data-dir", str(data), "--atlas", "cc400"]
    bucket.faults[bucket.path(bucket.scans[1], "rois_cc400").name] = iter([403])
    assert main(command) == 2
    assert not download_unfinished(data)
    assert load_cohort(data / "ABIDE_pcp").scans.atlases == ["aal116"]

    assert main(command) == 0
    assert load_cohort(data / "ABIDE_pcp").scans.atlases == ["aal116", "cc400"]
    assert atlases_to_add(data, wanted) == []


def test_a_run_adds_the_atlas_that_it_is_asked_for_or_goes_on_without(data, bucket, tmp_path, capsys):
    def atlases(**options):
        params = load_params("abide", ["atlases=[aal116, cc400]", "substitutes={}", "sites={}"])
        return prepare(params, data, tmp_path / "cache", **options).cohort.scans.atlases

    download_abide(data, ["aal116"])
    bucket.requests.clear()
    assert atlases(download=False) == atlases(dry_run=True) == ["aal116"]
    assert not bucket.requests
    bucket.faults[bucket.path(bucket.scans[0], "rois_cc400").name] = iter([403])
    assert atlases() == ["aal116"]
    assert "abide goes on without cc400" in capsys.readouterr().err
    assert atlases() == ["aal116", "cc400"]


@pytest.mark.parametrize("edit", [("FILE_ID", "file"), ("PITT_0050001", "a/b")])
def test_another_table_is_refused(data, bucket, edit):
    table = bucket.folder / PHENOTYPE
    table.write_text(table.read_text().replace(*edit))
    with pytest.raises(InputError, match="Delete it and run again"):
        download_abide(data, ["aal116"])
    assert list(bucket.requests) == [PHENOTYPE]


def test_the_scans_are_those_of_the_real_copy(real_data):
    folder = real_data / "ABIDE_pcp"
    here = {path.name.removesuffix("_rois_aal.1D") for path in folder.rglob("*_rois_aal.1D")}
    chosen = quality_checked(folder / PHENOTYPE)
    assert len(chosen) == 871
    assert here <= set(chosen)


def test_an_atlas_that_pcp_lacks_is_refused_before_anything_is_written(data):
    with pytest.raises(InputError, match=r"schaefer100.*atlasite extract"):
        download_abide(data, ["aal116", "schaefer100"])
    assert not data.exists()
