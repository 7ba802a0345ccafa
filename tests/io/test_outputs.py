"""No command replaces a file that it did not write, and each can run again into its own output."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from atlasite import InputError
from atlasite.cli import main
from atlasite.io.outputs import LIST, OutputFolder
from cohort_files import small_cohort, write_plain

pytestmark = pytest.mark.slow

RELEASE = Path(__file__).parents[1] / "runner/release_8c5b055.zip"  # what it wrote for a tiny synthetic cohort
RUN = ["run", "smoke", "--only", "04", "--set", "methods=[]", "--device", "cpu", "--jobs", "1"]
FIT = ["fit", "study", "--method", "logistic", "--set", "n_folds=2", "--output"]


def put(path, text="mine"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path(path)


def contents(folder):
    files = (path for path in Path(folder).rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def added_by_git():
    """What `git add -A` would pick up in the working folder."""
    subprocess.run(["git", "init", "-q"], check=True)
    return subprocess.check_output(["git", "ls-files", "-zo", "--exclude-standard"], text=True).split("\0")


@pytest.mark.parametrize("name", ["scores.csv", "[new] scores*.csv ", "#1.csv"])
def test_scores_are_kept_out_of_git_and_the_users_rules_stay(in_process, name):
    put(".gitignore", "mine"), put("mine"), put("n scores.csv")
    for _ in range(2):
        OutputFolder(Path(), "predict").write({name: "id"})
    assert set(added_by_git()) == {"", ".gitignore", LIST, "n scores.csv"}
    assert len(Path(".gitignore").read_text().splitlines()) == 2


def test_only_a_commands_own_unchanged_files_are_replaced_or_deleted(tmp_path):
    output = OutputFolder(tmp_path, "evaluate")
    output.write({"a.csv": "1\n", "figures/stale.png": b"1", "figures/edited.png": b"1"})
    put(tmp_path / "figures/edited.png"), put(tmp_path / "figures/theirs.png")
    (tmp_path / "a.csv").write_bytes(b"1\r\n")
    output.replace_all({"a.csv": "2"})
    expected = {"a.csv": b"2", "figures/edited.png": b"mine", "figures/theirs.png": b"mine"}
    assert contents(tmp_path) == expected
    for folder, name, message in [
        (output, "figures/edited.png", "has changed since `atlasite evaluate`"),
        (output, "figures/theirs.png", "is not from `atlasite evaluate`"),
        (output, "figures", "is not from"),
        (OutputFolder(tmp_path, "compare"), "a.csv", "is not from `atlasite compare`"),
    ]:
        with pytest.raises(InputError, match=message):
            folder.write({"new.csv": "3", name: "3"})
    assert contents(tmp_path) == expected


def test_an_earlier_version_and_a_torn_list_disown_nothing(tmp_path):
    output = OutputFolder(tmp_path, "run")
    output.write({"a": "1"})
    put(tmp_path / LIST, (tmp_path / LIST).read_text() + "run 0123")
    output.write({"a": "2"})
    assert output.own() == ["a"]
    put(tmp_path / "a", "1")
    assert output.own() == ["a"]


def test_a_list_names_nothing_outside_its_folder(tmp_path):
    output = OutputFolder(tmp_path / "out", "run")
    output.write({"a": "mine"})
    put(output.path / LIST, (output.path / LIST).read_text().replace(" a\n", " ../a\n"))
    outside = put(tmp_path / "a")
    output.replace_all({})
    assert outside.exists()


def test_an_earlier_releases_run_is_moved_aside_with_its_edits(in_process, tmp_path):
    shutil.unpack_archive(RELEASE, tmp_path)
    folder = Path("outputs/tiny")
    put(folder / "tables/04_resolution.csv", "edited")
    before = {name: content for name, content in contents(folder).items() if not name.startswith("ledger")}
    own = put(folder / "notebooks/mine.ipynb")
    assert main(["run", "tiny.yaml", "--only", "04", "--collect", "--jobs", "1"]) == 0
    [aside] = (folder / "earlier").iterdir()
    assert contents(aside) == before
    assert (own.read_text(), (aside / "logs/.gitignore").read_text()) == ("mine", "*\n")
    assert "tables/04_resolution.csv" in OutputFolder(folder, "run").own()


def test_an_earlier_releases_validation_is_not_overwritten(tmp_path):
    shutil.unpack_archive(RELEASE, tmp_path)
    with pytest.raises(InputError, match="never written over"):
        OutputFolder(tmp_path / "validation", "evaluate").write({"scores.csv": "new"})


@pytest.mark.parametrize(
    "name", ["results.csv", "index.html", "logs/notes.txt", "logs/exclusions.csv", "notebooks/04_resolution.ipynb"]
)
def test_a_run_stops_before_its_fits_at_a_users_file(in_process, capsys, name):
    put("outputs/smoke/notebooks/mine.ipynb"), put(f"outputs/smoke/{name}", "id,reason\n")
    before = contents("outputs")
    assert main(RUN) == 2
    assert f"{Path(name)} is not from `atlasite run`" in capsys.readouterr().err
    assert contents("outputs") == before


def test_a_run_repeats_until_its_output_is_edited(in_process, capsys):
    own = put("outputs/smoke/tables/04_mine.csv")
    assert (main(RUN), main([*RUN, "--set", "seed=1"]), main([*RUN, "--set", "synthetic.n_scans=40"])) == (0, 0, 0)
    added = added_by_git()
    assert "outputs/smoke/results.csv" in added
    assert [name for name in added if ".cache" in name or "logs/" in name.replace("logs/.", "")] == []
    assert os.name == "nt" or Path("outputs/.cache").stat().st_mode & 0o777 == 0o700
    assert own.read_text() == "mine"
    assert list(Path("outputs/smoke/earlier").glob("*/tables/04_resolution.csv"))
    for name in ("run.json", "tables/04_resolution.tex"):
        cut = put(path := Path("outputs/smoke", name), path.read_text()[:20])
        assert main(RUN) == 2
        assert f"{cut} has changed" in capsys.readouterr().err
        cut.unlink()
    assert main(RUN) == 0


@pytest.fixture
def study(in_process):
    write_plain(Path("study"), small_cohort(12, atlases=["ho48"]))
    assert main([*FIT, "model"]) == 0


def test_fit_and_predict_replace_their_own_kind_of_file_alone(study, capsys):
    predict = ["predict", "model", "study", "--output"]
    assert [main([*FIT, "model"]), main([*predict, "scores.csv"]), main([*predict, "scores.csv"])] == [0, 0, 0]
    put("other/participants.tsv"), put("noted.csv", Path("scores.csv").read_text().replace("\n", ",note\n"))
    put("edited.csv", Path("scores.csv").read_text() + "my note\n")
    before = contents(".")
    for command, other in ((FIT, "scores.csv"), (predict, "model")):
        for output in ("other/participants.tsv", "noted.csv", "edited.csv", other):
            assert main([*command, output]) == 2
            assert "never written over" in capsys.readouterr().err
    assert contents(".") == before


def test_evaluate_leaves_a_users_files(study):
    write_plain(Path("new"), small_cohort(24, atlases=["ho48"])[12:])
    evaluate = ["evaluate", "model", "new", "--output", "out"]
    figure, scores = put("out/figures/evaluation_mine.png"), put("out/scores.csv")
    assert (main(evaluate), scores.read_text(), Path("out/index.html").exists()) == (2, "mine", False)
    scores.unlink()
    assert (main(evaluate), main(evaluate), figure.read_text()) == (0, 0, "mine")
    assert {"out/metrics.csv", "out/scores.csv"} & set(added_by_git()) == {"out/metrics.csv"}
    Path("out", LIST).unlink()
    noted = put(scores, scores.read_text() + "my note\n").read_text()
    assert (main(evaluate), scores.read_text()) == (2, noted)
