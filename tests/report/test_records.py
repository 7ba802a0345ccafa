import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from atlasite import InputError
from atlasite.data.scans import Scans
from atlasite.report.index import write_index
from atlasite.report.records import save_report
from atlasite.runner.ledger import Ledger
from atlasite.studies.workspace import Workspace
from runs import open_dataset, report_of

pytestmark = pytest.mark.slow

COLUMNS = (
    "study method variant atlases target_site protocol fold n_test accuracy balanced_accuracy auc sensitivity "
    "specificity ppv npv synthetic"
)


def rebuilt(folder, *overrides):
    dataset = open_dataset(folder, *overrides)
    workspace = Workspace(dataset, folder, Ledger.of("smoke", folder), alone=True)
    workspace.save(report_of("04_resolution", dataset, folder))
    return pd.read_csv(folder / "smoke/results.csv")


def test_the_merged_tables_have_their_promised_columns(tmp_path):
    assert list(rebuilt(tmp_path, "methods=[]")) == COLUMNS.split()
    claims = pd.read_csv(tmp_path / "smoke/claims.csv")
    assert list(claims) == ["paper", "item", "claim", "published", "ours", "interval", "verdict", "note", "kind"]
    assert claims["note"].notna().all()


def test_folds_of_another_split_are_not_mixed_in(tmp_path):
    rebuilt(tmp_path, "methods=[]", "folds=3")
    assert set(rebuilt(tmp_path, "methods=[]")["fold"]) == {0, 1}
    assert [set(pd.read_csv(path)["fold"]) for path in tmp_path.glob("smoke/earlier/*/results.csv")] == [{0, 1, 2}]


@pytest.mark.parametrize(("content", "message"), [("{", "damaged"), ('{"format": 4}', "newer atlasite")])
def test_a_record_that_cannot_be_read_is_not_overwritten(tmp_path, content, message):
    record = tmp_path / "smoke/studies/04_resolution.json"
    record.parent.mkdir(parents=True)
    record.write_text(content)
    with pytest.raises(InputError, match=message):
        rebuilt(tmp_path, "methods=[]")
    assert record.read_text() == content


def test_labels_and_sites_stay_text(tmp_path):
    dataset = open_dataset(tmp_path)
    cohort, odd = dataset.cohort, np.array(["=1+1", "<b>", "a_b%", "../$x^$"])
    scans = Scans(
        cohort.ids, cohort.persons, odd[np.unique(cohort.sites, return_inverse=True)[1]], cohort.scans.signals
    )
    params = dataset.params.model_copy(update={"sites": type(dataset.params.sites)()})
    dataset = replace(dataset, params=params, cohort=replace(cohort, scans=scans))
    save_report(report_of("01_data_prep", dataset, tmp_path), tmp_path / "smoke")
    write_index(tmp_path / "smoke")

    table = tmp_path / "smoke/tables/01_sites"
    assert set(pd.read_csv(table.with_suffix(".csv"))["Site"]) == {"'=1+1", "<b>", "a_b%", "../$x^$"}
    assert r"a\_b\% & " in table.with_suffix(".tex").read_text()
    assert r"| \<b\> |" in table.with_suffix(".md").read_text()
    assert ">&lt;b&gt;</td>" in (tmp_path / "smoke/notebooks/01_data_prep.html").read_text()
    assert all(path.stem.replace("_", "").isalnum() for path in (tmp_path / "smoke").glob("[tf]*/*"))


def test_the_claims_of_format_1_are_read_as_they_stand(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "runner/format1.zip", tmp_path)
    path = tmp_path / "outputs/tiny/studies/04_resolution.json"
    record = json.loads(path.read_text())
    record["claims"]["table12/best"]["verdict"] = "inconclusive"
    record["claims"]["table12/aal116+schaefer200/aidfusion"]["verdict"] = "reproduced"
    path.write_text(json.dumps(record))
    for made_from_records in ("results.csv", "claims.csv", "provenance.json"):
        (path.parents[1] / made_from_records).unlink()
    write_index(path.parents[1])
    claims = pd.read_csv(path.parents[1] / "claims.csv").query("item == 'Table 12'")
    assert record["format"] == 1 and claims["verdict"].tolist() == ["inconclusive"] * 2
    assert "1 reproduced, 3 not run" in claims["ours"].tolist()
