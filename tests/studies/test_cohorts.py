"""The papers' other cohorts, as folders of synthetic series, through their own parameter files."""

import numpy as np
import pandas as pd
import pytest

import atlasite
from atlasite.cli import main
from atlasite.report.published import cells
from atlasite.runner import abide
from atlasite.studies import NOTEBOOKS
from cohort_files import shrunk_correlation, small_cohort, write_ddnn, write_plain
from runs import open_dataset, report_of

SMALL = [
    "study.permutations=2",
    "folds=2",
    "search_budget=2",
    "networks={width: 4, max_epochs: 1}",
    "settings.svm.kernels=[linear]",
    "settings.dae={hidden: [4, 2], max_epochs: 1}",
    "adaptation.n_components=4",
    *(f"settings.{method}.n_folds=2" for method in ("logistic", "svm", "confounds", "combat", "mida", "sitefusion")),
]
PAIR = ("aal116", "schaefer100")

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("in_process")]


def test_adni_with_six_classes_and_repeated_scans(tmp_path):
    cohort = small_cohort(48, (*PAIR, "ho48"), classes=["control", "SMC", "EMCI", "MCI", "LMCI", "patient"])
    folder = write_ddnn(tmp_path / "data/adni", cohort)
    subjects = [f"{label}{row + 1:04d}" for row, label in enumerate(cohort.labels)]
    pd.DataFrame({"Subject": subjects, "person": [row % 36 for row in range(48)]}).to_csv(
        folder / "people.csv", index=False
    )
    table = ["cohort.phenotype=people.csv", "cohort.person_column=person"]
    dataset = open_dataset(tmp_path, *SMALL, *table, name="adni")
    assert (len(dataset.classes), len(set(dataset.cohort.persons))) == (6, 36)

    claims = {}
    for name in set(NOTEBOOKS) - {"07_synthetic_adaptation"}:
        claims |= report_of(name, dataset, tmp_path).claim_rows()
    own = [name for name in claims if name.startswith(("table10", "table13")) or name.endswith("ADNI")]
    assert len(own) == 35
    assert [name for name in [*own, "ablation", "pooled_difference"] if claims[name]["verdict"] == "not run"] == []
    assert claims["main/ABIDE"]["verdict"] == "not run"
    assert claims["sites_cc200/best"]["note"].startswith("These sites, atlases and methods give no fit")
    assert [name for name, row in claims.items() if "not been computed" in row["note"]] == []


def test_ppmi_and_matai_run_beside_an_absent_dataset(tmp_path):
    write_ddnn(tmp_path / "data/ppmi", small_cohort(24, PAIR, classes=["control", "swedd", "prodromal", "patient"]))
    matai = small_cohort(16, PAIR, classes=["baseline", "postseason"])
    write_ddnn(tmp_path / "data/matai", matai, [f"{row // 2:02d}" for row in range(16)])
    assert main(["run", "adni", "ppmi", "matai", "--only=02", "--device=cpu", *(f"--set={one}" for one in SMALL)]) == 0

    for name, cohort, scans in (("ppmi", "PPMI", 24), ("matai", "Mātai", 16)):
        results = pd.read_csv(tmp_path / f"outputs/{name}/results.csv")
        assert set(results.groupby(["method", "variant", "atlases"])["n_test"].sum()) == {scans}
        claims = pd.read_csv(tmp_path / f"outputs/{name}/claims.csv").set_index("claim")
        assert claims.loc[f"Accuracy of AIDFusion on {cohort}", "verdict"] != "not run"
    absent = pd.read_csv(tmp_path / "outputs/adni/claims.csv")
    assert set(absent["verdict"]) == {"not run"}
    assert absent["note"].str.contains("Apply for ADNI").all()


COLLECTION = [
    ("abide_ddnn", "ABIDE", ["control", "patient"]),
    ("ppmi", "PPMI", ["control", "swedd", "prodromal", "patient"]),
]


def main_table(tmp_path, monkeypatch, name, classes, atlases):
    """Notebook 02's report on a folder of the collection's shape, and the claims' rows."""
    cohort = small_cohort(16, atlases, classes=classes)
    write_ddnn(tmp_path / "data" / name, cohort, matrices=True)
    monkeypatch.setattr(abide, "PAPERS_SCANS", len(cohort))
    dataset = open_dataset(tmp_path, *SMALL, *["cohort.content=correlation"] * (name == "ppmi"), name=name)
    stored = shrunk_correlation(cohort.scans.series("aal116")[0])
    first = dataset.cohort.ids.tolist().index(f"sub-{cohort.labels[0]}0001")
    np.testing.assert_allclose(dataset.cohort.scans.connectivity("aal116")[first], stored, atol=1e-5)
    report = report_of("02_main_results", dataset, tmp_path)
    return report.frame("fusion"), report.claim_rows()


@pytest.mark.parametrize(("name", "cohort", "classes"), COLLECTION)
def test_aal116_alone_decides_its_own_published_cells_and_no_others(tmp_path, monkeypatch, name, cohort, classes):
    table, claims = main_table(tmp_path, monkeypatch, name, classes, ["aal116"])
    decided = {claim for claim, row in claims.items() if row["verdict"] != "not run"}
    assert decided == {f"main_{cohort}/aal116/{method}" for method in cells(f"main_{cohort}")["aal116"]}
    assert not [claim for claim in decided if "substitute" in claims[claim]["note"].lower()]
    assert not [claim for claim in decided if abide.OTHER_COPY in claims[claim]["note"]]
    ours = table[table["Method"].str.startswith("AIDFusion") & (table["Atlases"] == "aal116")]
    assert (ours["Accuracy (%)"].notna().sum(), ours["Published"].notna().sum()) == (3, 0)


@pytest.mark.parametrize(("name", "cohort", "classes"), COLLECTION)
def test_the_whole_collection_gives_the_papers_main_table(tmp_path, monkeypatch, name, cohort, classes):
    table, claims = main_table(tmp_path, monkeypatch, name, classes, PAIR)
    own = [claim for claim in claims if claim.startswith(f"main_{cohort}/")]
    assert len(own) == 16
    assert [claim for claim in [*own, f"main/{cohort}", "main/best"] if claims[claim]["verdict"] == "not run"] == []
    assert table["Accuracy (%)"].notna().all()
    assert set(table.loc[table["Method"].str.startswith("AIDFusion"), "Atlases"]) == {"aal116+schaefer100"}


def test_the_collections_sites_come_from_the_phenotype_file_where_it_is_at_hand(tmp_path):
    numbers = list(range(50001, 50009))
    cohort = small_cohort(8, ["aal116"], classes=["control", "patient"])
    write_ddnn(tmp_path / "data/abide_ddnn", cohort, numbers, matrices=True)
    without = open_dataset(tmp_path, name="abide_ddnn")
    assert len(without.sites) == 1
    assert any("Phenotypic_V1_0b_preprocessed1.csv is absent" in note for note in without.cohort.notes)
    with pytest.raises(atlasite.InputError, match="Phenotypic_V1_0b"):
        open_dataset(tmp_path, "optional_phenotype=false", name="abide_ddnn")

    (table := tmp_path / "data/ABIDE_pcp/Phenotypic_V1_0b_preprocessed1.csv").parent.mkdir()
    pd.DataFrame({"SUB_ID": numbers, "SITE_ID": ["NYU"] * 5 + ["USM"] * 3}).to_csv(table, index=False)
    assert open_dataset(tmp_path, name="abide_ddnn").sites == ["NYU", "USM"]


@pytest.mark.parametrize("parcels", [100, 200, 500, 1000])
def test_every_schaefer_resolution_runs_when_its_files_are_there(tmp_path, parcels):
    write_ddnn(tmp_path / "data/ABIDE_pcp", small_cohort(12, ("aal116", f"schaefer{parcels}")))
    dataset = open_dataset(tmp_path, *SMALL, "positive_class=patient", "download=null", name="abide")
    claims = report_of("04_resolution", dataset, tmp_path).claim_rows()
    assert [name for name, row in claims.items() if row["verdict"] != "not run"] == [
        f"table12/aal116+schaefer{parcels}/aidfusion"
    ]
    assert sum("atlasite extract" in row["note"] for row in claims.values()) == 3


def test_a_users_cohort_with_one_atlas_and_a_site_of_one_class(tmp_path):
    cohort = atlasite.synthetic_cohort(42, n_sites=3, atlases=["aal116to8"])
    folder = write_plain(tmp_path / "study", cohort[(cohort.sites != "site3") | (cohort.labels == "control")])
    assert main(["check", str(folder), "--write-params", str(tmp_path / "my.yaml")]) == 0
    dataset = open_dataset(tmp_path, *SMALL, "adaptation_budget=1", name=str(tmp_path / "my.yaml"))

    reports = {}
    for name in set(NOTEBOOKS) - {"01_data_prep", "07_synthetic_adaptation"}:
        reports[name[:2]] = report_of(name, dataset, tmp_path)
    rows = pd.DataFrame(reports["02"].results.rows()).query("protocol == 'site_out'")
    assert rows["accuracy"].notna().all()
    assert (rows["auc"].isna() == (rows["target_site"] == "site3")).all()
    assert b"An empty cell is undefined" in reports["02"].sections["site_out"].files["tables/02_site_out_by_site.md"]
    assert "Substitute cohort" in reports["02"].sections["overview"].blocks[0]["text"]
    assert "two atlases" in reports["05"].claim_rows()["ablation"]["note"]
    processor = reports["08"].results.all_finished()[0].outcome.machine["processor"]
    assert set(reports["08"].frame("cost")["Hardware"].dropna()) == {processor}
