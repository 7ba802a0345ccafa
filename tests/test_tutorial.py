"""Runs the code blocks of docs/tutorial.md as they stand."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from atlasite.cli import main

pytestmark = pytest.mark.slow

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"


def test_the_tutorial_goes_from_files_to_results_scores_and_pictures(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", PAGE.read_text("utf-8"), re.DOTALL | re.MULTILINE):
        if language == "python":
            capsys.readouterr()
            exec(code, own := {})  # in a namespace of its own, as in a fresh interpreter
            names, printed = names | own, capsys.readouterr().out
            continue
        for program, *arguments in map(shlex.split, code.splitlines()):
            assert program == "atlasite"
            assert main(arguments) == 0, arguments

    output = tmp_path / "outputs" / "my"
    assert set(pd.read_csv(output / "results.csv")["method"]) == {"majority", "logistic", "confounds"}
    assert (output / "index.html").is_file()
    assert {path.suffix for path in (output / "tables").iterdir()} >= {".csv", ".md", ".tex"}

    assert (pd.read_csv(output / "tables/12_chance.csv")["p"] < 0.05).all()
    assert "IQ alone" in set(pd.read_csv(output / "tables/12_confounds.csv")["model"])
    assert "VIS–DMN" in set(pd.read_csv(output / "tables/12_networks.csv")["Networks"][:2])

    scores, new = pd.read_csv("scores.csv"), names["everyone"][names["everyone"].sites == "site4"]
    assert scores["id"].tolist() == new.ids.tolist()
    accuracy = ((scores["predicted"] == "MCI") == (new.labels == "patient")).mean()
    assert pd.read_csv("validation/metrics.csv", index_col="metric").loc["accuracy", "value"] == accuracy > 0.75

    connections = [line.split()[1:] for line in printed.splitlines()[1:]]
    assert [sorted([first[:3], second[:3]]) for first, second, _, _ in connections] == [["DMN", "VIS"]] * 3
    assert all(float(weight) > 0 and label == "MCI" for _, _, weight, label in connections)

    for method in ("aidfusion", "malrr"):
        networks = pd.read_csv(f"{method}/networks.csv").query("atlas == 'cortex'")
        assert networks.nlargest(1, "mean_weight")[["network_a", "network_b", "class"]].to_numpy().tolist() == [
            ["VIS", "DMN", "MCI"]
        ]
        assert (tmp_path / method / "figures/explanation_weight_connectome.png").is_file()
