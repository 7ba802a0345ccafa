import io
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd
import pytest

import atlasite
from atlasite import InputError
from atlasite.cli import main
from atlasite.data.intake.log import Cause
from atlasite.params import Params, load_params
from atlasite.report.index import write_index
from atlasite.report.records import save_report
from atlasite.runner import rosters
from atlasite.runner.fits import make_job
from atlasite.runner.ledger import Ledger
from atlasite.runner.results import Results
from atlasite.studies import your_study
from atlasite.studies.workspace import Workspace
from atlasite.studies.your_study.design import design
from atlasite.studies.your_study.evidence import Evidence
from atlasite.studies.your_study.patterns import network_means
from cohort_files import write_plain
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
    return your_study.summarise(results_of("12_your_study", open_dataset(folder, *THREE_CLASSES), folder))


def file(report, name):
    return next(one.files[name] for one in report.sections.values() if name in one.files).decode()


def table(report, name):
    return pd.read_csv(io.StringIO(file(report, f"tables/12_{name}.csv")))


@pytest.mark.slow
def test_a_planted_effect_beats_every_permutation(report):
    chance = table(report, "chance").set_index("metric")
    assert chance["p"].to_dict() == {"balanced_accuracy": 1 / 25, "auc": 1 / 25, "accuracy": 1 / 25}
    scored = report.results.scored(*design(report.results.dataset).method.experiments)
    assert chance["value"].to_dict() == pytest.approx({name: scored.metrics[name] for name in chance.index})


@pytest.mark.slow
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
    assert "the size of any effect is uncertain: class control has 18 people" in results


def test_the_index_opens_with_the_result_and_lists_no_untested_claim(report, tmp_path):
    save_report(report, tmp_path)
    write_index(tmp_path)
    page = (tmp_path / "index.html").read_text()
    assert "Balanced accuracy was" in page.partition("<table>")[0]
    assert "not run" not in page
    write_index(tmp_path, of_a_paper=True)
    assert "not run" in (tmp_path / "index.html").read_text().partition("Balanced accuracy was")[0]


@pytest.mark.slow
def test_the_ledger_alone_gives_the_same_report(report, folder, monkeypatch):
    monkeypatch.setattr("atlasite.report.report.render", lambda *_: {})
    monkeypatch.setattr("atlasite.report.brains.connections", lambda *_: None)
    bare = rosters.without_signals(report.results.dataset.params, folder, ledger := Ledger.of("smoke", folder))
    again = your_study.summarise(Workspace(bare, folder, ledger).recorded("12_your_study", your_study.plan(bare)))
    for name, section in report.sections.items():
        assert again.sections[name].files == {path: one for path, one in section.files.items() if "figures" not in path}


def test_with_no_fits_every_section_says_so(tmp_path):
    dataset = open_dataset(tmp_path)
    results = Workspace(dataset, tmp_path, Ledger(tmp_path)).recorded("12_your_study", your_study.plan(dataset))
    texts = {one.blocks[0]["text"] for one in your_study.summarise(results).sections.values()}
    assert texts == {"Not run. The ledger has 0 of its 2 folds; `atlasite run --only 12` fits the rest."}


@pytest.mark.slow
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


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("atlasite.report.report.render", lambda *_: {})
    monkeypatch.setattr("atlasite.report.brains.views", lambda count: (None, [None] * 9))
    monkeypatch.setattr("atlasite.report.brains.connections", lambda *_: None)


def own_cohort(folder, effect, *overrides, table=lambda people: people, siblings=False):
    """A user's folder with a parameter file. ``table`` changes its phenotype table."""
    cohort = atlasite.synthetic_cohort(48, n_sites=1, atlases=["aal116to20"], effect=effect)
    series = cohort.scans.series("aal116to20")
    for row in range(1, 48, 2) if siblings else ():
        series[row] = series[row] + np.resize(series[row - 1][::-1], series[row].shape)
    people = pd.DataFrame({"participant_id": cohort.ids, "group": cohort.labels})
    table(people).to_csv(write_plain(folder / "scans", cohort) / "participants.tsv", sep="\t", index=False)
    (folder / "my.yaml").write_text("{cohort: {folder: scans}, atlases: [aal116to20], folds: 3}")
    return open_dataset(folder, *overrides, name=str(folder / "my.yaml"))


@pytest.mark.slow
def test_the_conclusion_says_what_qualifies_the_result(tmp_path, no_figures):
    def with_iq(people):
        return people.assign(WISC_FSIQ=100 - 30 * (people["group"] == "patient") + np.arange(48) % 7)

    study = "study={permutations: 24, confound_names: {WISC_FSIQ: IQ}, evaluations: {the test release: test}}"
    dataset = own_cohort(tmp_path, 1.5, "cohort.confounds=[WISC_FSIQ]", study, table=with_iq)
    report = your_study.summarise(results_of("12_your_study", dataset, tmp_path))
    assert report.answer.startswith("The model tells control from patient better than chance.")
    for fact in ("IQ alone did at least as well", "Head motion was not measured", "smallest possible p was 0.04"):
        assert fact in report.answer
    assert "no balanced accuracy on the test release yet" in report.answer
    methods = file(report, "texts/12_methods.txt")
    assert "[Describe here how the scans were acquired" in methods
    assert "scores of scans held out" in methods
    assert "WISC" not in methods + file(report, "texts/12_results.txt")

    unrelated = atlasite.synthetic_cohort(40, n_sites=1, atlases=["aal116to20"], effect=0, seed=1)
    assert main(["fit", str(tmp_path / "scans"), "--output", str(model := tmp_path / "my.model")]) == 0
    release = write_plain(tmp_path / "release", unrelated)
    assert main(["evaluate", str(model), str(release), "--output", str(tmp_path / "my/test")]) == 0
    score = pd.read_csv(tmp_path / "my/test/metrics.csv", index_col="metric").loc["balanced_accuracy", "value"]
    report = your_study.summarise(results_of("12_your_study", dataset, tmp_path))
    assert "the test release" not in methods
    assert "On the test release, balanced accuracy was tested" in file(report, "texts/12_methods.txt")
    again = report.answer
    assert f"On the test release, balanced accuracy was {score:.1%}" in again
    assert "did not confirm the result" in again


@pytest.mark.slow
def test_noise_is_not_called_stable_and_families_are_counted_as_families(tmp_path, no_figures, report):
    def with_families(people):
        return people.assign(Family_ID=[f"F{row // 2}" for row in range(48)], mean_fd=np.linspace(0.1, 0.3, 48))

    overrides = "study.permutations=0", "settings.confounds.n_folds=2"
    dataset = own_cohort(tmp_path, 0, *overrides, table=with_families, siblings=True)
    noise = your_study.summarise(results_of("12_your_study", dataset, tmp_path))
    assert "not clearly more stable than noise" in noise.answer
    assert "were more stable than noise" in report.answer
    assert " of 3" not in file(noise, "tables/12_connections.md") + file(noise, "tables/12_networks.md")
    assert "motion was not measured" not in noise.answer
    methods = file(noise, "texts/12_methods.txt")
    assert "of 24 families from 1 site" in methods
    assert "the size of any effect is uncertain" in noise.answer
    assert "people" not in methods + noise.answer


def test_exclusions_are_counted_by_their_cause():
    sentence = your_study.methods_text.exclusions_sentence
    assert sentence(3, ["no_label", "no_scan", "no_scan"]) == (
        "We excluded 2 for having no scan and 1 for a missing class or site."
    )
    assert sentence(3, []) == "We excluded 3 scans [give the reasons here]."
    assert set(your_study.methods_text.EXCLUSIONS) == set(get_args(Cause))


@pytest.mark.slow
def test_fit_without_a_method_fits_the_model_that_the_study_validates(tmp_path):
    dataset = own_cohort(tmp_path, 0.5, "study.permutations=0")
    [first, *_] = results_of("12_your_study", dataset, tmp_path).finished(*design(dataset).method.experiments)
    training = write_plain(tmp_path / "training", dataset.cohort[first.fit.train])
    assert main(["fit", str(training), "--output", str(tmp_path / "my.model")]) == 0
    scores = atlasite.load_model(tmp_path / "my.model").predict_proba(dataset.cohort.scans[first.fit.test])
    assert np.ptp(scores) > 0.05
    np.testing.assert_allclose(scores, first.outcome["scores"], atol=1e-4)


OWN_METHOD = """
from sklearn.linear_model import RidgeClassifier
from sklearn.dummy import DummyClassifier

Ridge, Dummy = RidgeClassifier(class_weight={"control": 1, "patient": 1}), DummyClassifier()
"""


@pytest.mark.parametrize(("model", "rounds", "expected"), [("Dummy", 1, 1), ("Ridge", 2, 1 / 31)])
@pytest.mark.slow
def test_a_users_method_is_permuted_only_until_the_test_stops(
    tmp_path, in_process, no_figures, capsys, model, rounds, expected
):
    (tmp_path / "mine.py").write_text(OWN_METHOD)
    dataset = own_cohort(tmp_path, 1.5, "study.permutations=30", f"study.method=mine.py:{model}")
    run = ["run", "my.yaml", "--only=12", "--device=cpu", "--set=study.permutations=30", f"--method=mine.py:{model}"]
    assert main(run) == 0
    printed = capsys.readouterr().out
    assert "no time" not in printed
    assert "more are planned" not in printed
    ledger = Ledger.of("my", tmp_path / "outputs")
    everything = Evidence(Results("12_your_study", dataset, your_study.plan(dataset), ledger), design(dataset))
    assert len(everything.rounds) == rounds
    p = pd.read_csv("outputs/my/tables/12_chance.csv", index_col="metric").loc["balanced_accuracy", "p"]
    assert p == pytest.approx(expected)

    assert main([*run, "--dry-run"]) == 0
    assert ", 0 to compute" in capsys.readouterr().out
    (tmp_path / "mine.py").write_text(OWN_METHOD.replace("1}", "2}"))
    assert main([*run, "--dry-run"]) == 0
    assert "6 in the ledger" in capsys.readouterr().out  # the majority class and the confounds


def test_a_parameter_file_never_names_code(tmp_path):
    (tmp_path / "mine.py").write_text(OWN_METHOD)
    given = f"{tmp_path}/mine.py:Ridge"
    for study in (f"method: '{given}'", f"method: your_method, settings: {{location: '{given}'}}"):
        (tmp_path / "my.yaml").write_text(f"{{synthetic: {{}}, atlases: [aal116], study: {{{study}}}}}")
        with pytest.raises(InputError, match="--method"):
            load_params(str(tmp_path / "my.yaml"))
    # The notebook reads a copy of the parameters, which must find the same records without knowing the file.
    named = open_dataset(tmp_path, f"study.method={given}")
    copy = replace(named, params=Params.model_validate(named.params.model_dump(mode="json")))
    assert copy.study.settings["location"] == ""
    assert len({make_job(one, design(one).method.fits[0]).key for one in (named, copy)}) == 1
