import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from atlasite import InputError
from atlasite.methods.baselines.confounds import Confounds

pytestmark = pytest.mark.slow


@pytest.fixture
def table(cohort):
    return cohort.confounds.assign(id=cohort.ids, person=cohort.persons, site=cohort.sites)


def test_equals_a_plain_regression_with_missing_values_and_an_unseen_site(table):
    labels = (table.age + 10 * (table.sex == "M") + np.random.default_rng(0).normal(0, 8, 120) > 30).to_numpy()
    table.loc[::7, "age"], table.loc[::9, "sex"] = np.nan, None
    seen = (table.site != "site3").to_numpy()
    model = Confounds(class_weight=None).fit(table[seen], labels[seen])

    numbers = pd.concat([table.age.fillna(table.age[seen].mean()), table.motion, table.age.isna() * 1.0], axis=1)
    numbers = (numbers - numbers[seen].mean()) / numbers[seen].std(ddof=0)
    flags = [table.site == "site1", table.site == "site2", table.sex == "M", table.sex == "F", table.sex.isna()]
    design = np.column_stack([numbers, *flags]).astype(float)
    plain = LogisticRegression(C=model.model_.c, tol=1e-9).fit(design[seen], labels[seen])
    np.testing.assert_allclose(model.predict_proba(table), plain.predict_proba(design), atol=1e-4)
    assert model.score(table[~seen], labels[~seen]) > 0.65


@pytest.mark.parametrize(("labels", "shares"), [("aaab", [0.75, 0.25]), ("aabc", [0.5, 0.25, 0.25])])
def test_one_site_and_no_known_confound_gives_the_class_shares(table, labels, shares):
    table = table[["id", "person"]].assign(site="only", age=None)
    np.testing.assert_allclose(
        Confounds(class_weight=None).fit(table, list(labels * 30)).predict_proba(table[:1]), [shares]
    )
    np.testing.assert_allclose(Confounds().fit(table, list(labels * 30)).predict_proba(table[:1]), 1 / len(shares))


def test_bad_tables_are_refused(cohort, table):
    with pytest.raises(InputError, match="DataFrame"):
        Confounds().fit(cohort.scans, cohort.labels)
    with pytest.raises(InputError, match="'old'"):
        Confounds().fit(table.assign(age="old"), cohort.labels)
    with pytest.raises(InputError, match="no column motion"):
        Confounds().fit(table, cohort.labels).predict(table.drop(columns="motion"))
