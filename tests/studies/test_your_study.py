import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from atlasite import InputError
from atlasite.params import load_params
from atlasite.report.index import write_index
from atlasite.report.records import save_report
from atlasite.runner import rosters
from atlasite.runner.fits import make_job
from atlasite.runner.ledger import Ledger
from atlasite.studies import your_study
from atlasite.studies.workspace import Workspace
from atlasite.studies.your_study.design import design
from atlasite.studies.your_study.patterns import network_means
from runs import open_dataset, results_of

THREE_CLASSES = [
    "synthetic={n_scans: 54, n_sites: 2, effect: 1.5, classes: [control, mild, severe]}",
    "positive_class=null",
    "sites={}",
    "atlases=[schaefer100to20]",
    "study={permutations: 24, settings: {n_folds: 2}}",
    "settings.confounds.n_folds=2",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("study")


@pytest.fixture(scope="module")
def report(folder):
    return your_study.summarise(results_of(your_study, open_dataset(folder, *THREE_CLASSES), folder))


def file(report, name):
    return next(one.files[name] for one in report.sections.values() if name in one.files).decode()


def table(report, name):
    return pd.read_csv(io.StringIO(file(report, f"tables/12_{name}.csv")))


def test_a_planted_effect_beats_every_permutation(report):
    chance = table(report, "chance").set_index("metric")
    assert chance["p"].to_dict() == {"balanced_accuracy": 1 / 25, "auc": 1 / 25, "accuracy": 1 / 25}
    scored = report.results.scored(*design(report.results.dataset).method.experiments)
    assert chance["value"].to_dict() == pytest.approx({name: scored.metrics[name] for name in chance.index})


def test_each_class_gets_the_networks_that_were_planted_for_it(report):
    between = table(report, "networks").query("Networks != 'VIS–VIS'")  # both plantings also couple VIS to itself
    strongest = between.sort_values("Pattern (% of the largest)").groupby("Class")["Networks"].last()
    assert strongest[["mild", "severe"]].tolist() == ["VIS–DMN", "VIS–SMN"]
    assert table(report, "connections").groupby("Class").size().to_dict() == {"control": 10, "mild": 10, "severe": 10}


def test_confounds_and_sizes_each_get_a_row(report):
    assert {"site alone", "age alone", "sex alone", "motion alone"} < set(table(report, "confounds")["model"])
    assert table(report, "learning_curve")["training scans"].unique().tolist() == [7, 14, 21, 27]


def test_the_text_tells_what_was_run(report):
    methods, results = file(report, "texts/12_methods.txt"), file(report, "texts/12_results.txt")
    for fact in ("54 synthetic scans", "2-fold", "24 permutations", "tangent", "weighted equally", np.__version__):
        assert fact in methods
    assert methods.count("Haufe et al. 2014") == 2
    assert f"{table(report, 'chance')['value'][0]:.1%}" in results
    assert "too small to conclude from: class control has 18 people" in results


def test_the_index_opens_with_the_result_and_lists_no_untested_claim(report, tmp_path):
    save_report(report, tmp_path)
    write_index(tmp_path)
    page = (tmp_path / "index.html").read_text()
    assert "Balanced accuracy was" in page.partition("<table>")[0]
    assert "not run" not in page
    write_index(tmp_path, of_a_paper=True)
    assert "not run" in (tmp_path / "index.html").read_text().partition("Balanced accuracy was")[0]


def test_the_ledger_alone_gives_the_same_report(report, folder, monkeypatch):
    monkeypatch.setattr("atlasite.report.report.render", lambda *_: {})
    monkeypatch.setattr("atlasite.report.brains.connections", lambda *_: None)
    bare = rosters.without_signals(report.results.dataset.params, folder, ledger := Ledger.of("smoke", folder))
    again = your_study.summarise(Workspace(bare, folder, ledger).recorded(your_study, your_study.plan(bare)))
    for name, section in report.sections.items():
        assert again.sections[name].files == {path: one for path, one in section.files.items() if "figures" not in path}


def test_with_no_fits_every_section_says_so(tmp_path):
    dataset = open_dataset(tmp_path)
    results = Workspace(dataset, tmp_path, Ledger(tmp_path)).recorded(your_study, your_study.plan(dataset))
    texts = {one.blocks[0]["text"] for one in your_study.summarise(results).sections.values()}
    assert texts == {"Not run. The ledger has 0 of its 2 folds; `atlasite run --only 12` fits the rest."}


def test_other_confounds_refit_only_what_reads_them(report):
    dataset = report.results.dataset
    other = replace(dataset, cohort=replace(dataset.cohort, confounds=dataset.cohort.confounds.assign(iq=range(54))))
    changed = [fit for fit in your_study.plan(dataset) if make_job(dataset, fit).key != make_job(other, fit).key]
    assert {str(fit).rpartition(" fold")[0] for fit in changed} == {
        "confounds study kfold",
        "logistic study_without_confounds schaefer100to20 kfold",
    }


def test_a_network_pair_is_the_mean_of_its_edges(cohort):
    atlas = cohort.scans.atlas("schaefer100to20")
    first, second = (atlas.networks[ends] for ends in np.triu_indices(20, 1))
    edges = np.random.default_rng(0).normal(size=190)
    between = (first == "VIS") & (second == "DMN") | (first == "DMN") & (second == "VIS")
    assert network_means(atlas, edges).loc["DMN", "VIS"] == pytest.approx(edges[between].mean())


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ([], {"measure": "tangent", "class_weight": "balanced"}),
        (["settings.logistic.measure=partial"], {"measure": "partial", "class_weight": "balanced"}),
        (["study={method: svm, settings: {class_weight: null}}"], {"measure": "tangent", "class_weight": None}),
        (["study.method=malrr"], {"n_components": 6, "class_weight": "balanced"}),
    ],
)
def test_the_file_chooses_the_method_and_its_settings(overrides, expected):
    assert load_params("smoke", ["settings={}", *overrides]).study_settings() == expected


@pytest.mark.parametrize(
    ("override", "message"),
    [("method=majority", "no connectivity"), ("method=logistc", "'logistic'"), ("settings.mesure=x", "'measure'")],
)
def test_a_bad_study_is_refused_before_any_work(override, message):
    with pytest.raises(InputError, match=message):
        load_params("smoke", [f"study.{override}"])
