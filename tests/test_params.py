import pytest

from atlasite import InputError
from atlasite.params import builtin_datasets, load_params


def test_the_shipped_files_are_valid():
    names = ["abide", "abide_ddnn", "adni", "cni", "demo", "matai", "neurocon", "ppmi", "smoke"]
    assert [load_params(name).name for name in builtin_datasets()] == names


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("fodls=3", "no parameter 'fodls'. Did you mean 'folds'?"),
        ("sites.lrage=[a]", "Did you mean 'large'?"),
        ("folds=1", "folds: Input should be greater than or equal to 2"),
        ("methods=[aidfusoin]", "Did you mean 'aidfusion'?"),
        ("settings.aidfusion.lamda_subject=1", "Did you mean 'lambda_subject'?"),
        ("networks.dropout=2", "dropout is 2"),
        ("networks.random_state=2", "Use `seed`"),
        ("synthetic.n_scnas=2", "Did you mean 'n_scans'?"),
        ("cohort.folder=here", "either `cohort`"),
        ("name=../up", "name: "),
        ("name=my study", "such as `name: my_study`"),
        ("folds", "key=value"),
        ("folds.a=1", "no keys below"),
        ("atlases=[", "not valid YAML"),
    ],
)
def test_a_slip_is_named(override, message):
    with pytest.raises(InputError) as caught:
        load_params("smoke", [override])
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


def test_an_exponent_is_a_number():
    assert load_params("smoke", ["networks.init_lr=1e-3"]).settings_of("gcn")["init_lr"] == 0.001


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "key: value"), (b"\xff\x00\xfe", "not valid YAML"), (b"format: 2", "newer"), (b"synthetic: {}", "atlases")],
)
def test_a_broken_file(tmp_path, content, message):
    (tmp_path / "my.yaml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_params(str(tmp_path / "my.yaml"))


def test_a_missing_file_or_dataset():
    with pytest.raises(InputError, match="Did you mean 'abide'"):
        load_params("abdie")
    with pytest.raises(InputError, match="Check the path"):
        load_params("nowhere.yaml")


def test_a_folder_beside_the_file_is_found(tmp_path):
    (tmp_path / "scans").mkdir()
    (tmp_path / "my.yaml").write_text("cohort: {folder: scans}\natlases: [AAL]", encoding="utf-16")
    params = load_params(str(tmp_path / "my.yaml"))
    assert (params.name, params.cohort, params.atlases) == ("my", {"folder": str(tmp_path / "scans")}, ["aal116"])
