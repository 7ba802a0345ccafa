import pandas as pd

from atlasite.report import tables

TABLE = pd.DataFrame({"Site_a": ["[1] <b> 5%", "λ₁ ± 2"], "Lead": [-0.04, -1.26], "p (Holm)": [0.0004, None]})


def test_latex_is_a_booktabs_table_with_every_sign_escaped():
    assert tables.to_latex(tables.as_text(TABLE), "A & B", "50%").splitlines() == [
        r"\begin{table}",
        r"\caption{A \& B. 50\%}",
        r"\begin{tabular}{lll}",
        r"\toprule",
        r"Site\_a & Lead & p (Holm) \\",
        r"\midrule",
        r"{[}1{]} \textless{}b\textgreater{} 5\% & 0.0 & \textless{} 0.001 \\",
        r"$\lambda$$_1$ $\pm$ 2 & $-$1.3 &  \\",
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]


def test_small_numbers_are_written_out():
    assert [tables.significant(value) for value in (6.3219e-7, -0.25, 100, -0.0)] == [
        "0.000000632",
        "−0.25",
        "100",
        "0",
    ]
    assert tables.written_out("lambda=1e-06, 2e-3") == "lambda=0.000001, 2e-3"
