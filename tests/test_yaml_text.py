import pickle

import pytest

from atlasite import InputError
from atlasite.params import load_params
from atlasite.yaml_text import parse_yaml, to_yaml

START = "synthetic: {}\natlases: [aal116]\n"
NAMES = ["011", "089", "yes", "no", "on", "1.10", "1e3", "1_2", "0x1F", "12:30", "2024-01-31", "7"]
LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(9))


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides):
        (tmp_path / "my.yaml").write_text(START + text)
        return load_params(str(tmp_path / "my.yaml"), overrides)

    return load


def test_a_name_stays_as_it_was_typed(load):
    listed = f"[{', '.join(NAMES)}]"
    params = load(f"sites: {{large: {listed}}}\npositive_class: yes", f"sites.leave_out={listed}")
    assert (params.sites.large, params.sites.leave_out, params.positive_class) == (NAMES, NAMES, "yes")


def test_a_setting_takes_its_own_type(load):
    params = load("global_signal: yes\nfolds: 010\nnetworks: {init_lr: 2e-4, dropout: 0.10, max_epochs: 1_000}")
    assert (params.global_signal, params.folds) == (True, 10)
    settings = pickle.loads(pickle.dumps(params.settings_of("gcn")))
    assert settings == {"init_lr": 0.0002, "dropout": 0.1, "max_epochs": 1000}


def test_what_is_written_reads_back(load):
    values = {"z": [*NAMES, "true", "null", "Mātai", "1.0e4"], "a": [1e-5, 1e22, 0.1, 7, True, None]}
    assert list(parse_yaml(to_yaml(values), "it").items()) == list(values.items())
    dumped = load("networks: {dropout: 0.10}").model_dump(mode="json", exclude_defaults=True)
    assert parse_yaml(to_yaml(dumped), "it") == dumped


def test_an_override_leaves_an_alias_alone(load):
    params = load("settings: {gcn: &both {width: 8}, mgt: *both, mgrl: {<<: *both, width: 2}}", "settings.gcn.width=4")
    assert params.settings == {"gcn": {"width": 4}, "mgt": {"width": 8}, "mgrl": {"width": 2}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("folds: 3\nseed: 1\nfolds: 5", r"'folds' is given twice \(line 5\)"),
        ("networks: &n {width: 8}\nsettings: {gcn: {<<: *n, dropout: 0, dropout: 0.1}}", "'dropout' is given twice"),
        ("seed: " + "[" * 2000 + "]" * 2000, "20 levels"),
        ("seed: &self [*self]", "20 levels"),
        ("a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(30)), "20 levels"),
        (LAUGHS, "10,000 values"),
        ("#" * 300_000, "256 KiB"),
        ("seed: " + "9" * 5000, "not valid YAML"),
        ("seed: !!python/name:os.getcwd", "not valid YAML"),
    ],
    ids=range(9),
)
def test_a_repeated_key_or_a_file_past_the_limits_is_refused(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)
