"""A vendor's factor model, against a dense transcription, in every form, and with its refusals."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import schurfolio as sf
from schurfolio.estimators import Blend
from schurfolio.estimators.risk.factored import FactorRisk

RNG = np.random.default_rng(0)
ASSETS = pd.Index([f"S{letter}" for letter in "ABCDEFGHIJKL"], name="asset")
FACTORS = pd.Index(["market", "size", "value"], name="factor")
DATES = pd.bdate_range("2020-01-01", periods=260)
B = pd.DataFrame(RNG.normal([1, 0, 0], 0.4, (12, 3)), ASSETS, FACTORS)
B.iloc[::3, 1] = 0
F = pd.DataFrame([[30, 2, -1], [2, 10, 1], [-1, 1, 8]], FACTORS, FACTORS) / 1000
D = pd.Series(RNG.uniform(0.02, 0.06, 12), ASSETS)
RETURNS = RNG.multivariate_normal(np.zeros(12), (B @ F @ B.T + np.diag(D)) / 252, len(DATES))
PRICES = pd.DataFrame(100 * np.cumprod(1 + RETURNS, axis=0), DATES, ASSETS)
BS = {date: B * (1 + RNG.normal(0, 0.1, B.shape)) for date in DATES[::20]}
FS = {date: F * RNG.uniform(0.8, 1.2) for date in DATES[5::30]}
DS = {date: D * RNG.uniform(0.8, 1.2, 12) for date in DATES[3::10]}
FREE = sf.Constraints(long_only=False)
SETTINGS = {"window": 60, "periods_per_year": 252}


def run(model, prices=PRICES, **settings):
    settings = {"constraints": FREE, "rebalance": 20, "jobs": 1, **SETTINGS, **settings}
    return sf.walk_forward(prices, model, "min-variance", **settings)


def weights(model, **settings):
    result = run(model, **settings)
    return result.weights(*result.strategies[0])


def today(model, prices=PRICES, **settings):
    settings = {"as_of": str(DATES[-1].date()), **SETTINGS, **settings}
    return sf.target_weights(prices, model, "min-variance", **settings)


def dense(date):
    b, f, d = (each[max(day for day in each if day <= date)] for each in (BS, FS, DS))
    return (b @ f @ b.T).to_numpy() + np.diag(d)


def stacked():
    return [pd.concat(each, names=["date"]) for each in (BS, FS, DS)]


def long():
    b, f, d = stacked()
    b = b.stack().rename("value").reset_index().query("value != 0")
    f = f.rename_axis(["date", "factor1"]).rename_axis(columns="factor2").stack()
    f = f.rename("value").reset_index().query("factor1 <= factor2")
    return [each.sample(frac=1, random_state=0) for each in (b, f, d.rename("value").reset_index())]


def save(folder, tables, suffix="csv", index=True):
    folder.mkdir(exist_ok=True, parents=True)
    for name, table in zip(
        ["loadings", "factor_covariance", "specific_variance"], tables, strict=True
    ):
        getattr(pd.DataFrame(table), f"to_{suffix}")(folder / f"{name}.{suffix}", index=index)
    return f"model:{folder}"


def test_each_decision_uses_what_was_known_on_its_date():
    for date, found in weights(sf.FactorModel(BS, FS, DS)).iterrows():
        expected = np.linalg.solve(dense(date), np.ones(12))
        assert_allclose(found, expected / expected.sum(), atol=1e-8)


def test_a_sheet_stamped_after_the_close_is_not_used_that_day():
    prices = PRICES.set_axis(DATES + pd.Timedelta(hours=16)).tz_localize("America/New_York")
    for hour, expected in ((15, 2 * D), (18, D)):
        last = prices.index[-1].replace(hour=hour).tz_convert("UTC")
        model = sf.FactorModel(B, F, {last - pd.Timedelta(days=5): D, last: 2 * D})
        assert_allclose(today(model, prices).snapshot.risk.form[1], expected / 252)


FORMS = {
    "stacked": lambda _: sf.FactorModel(*stacked()),
    "columns": lambda _: sf.FactorModel(*(each.reset_index() for each in stacked())),
    "long": lambda _: sf.FactorModel(*long()),
    "wide": lambda _: sf.FactorModel(stacked()[0].stack(), FS, pd.DataFrame(DS).T),
    "polars": lambda _: sf.FactorModel(*map(pytest.importorskip("polars").from_pandas, long())),
    "reordered": lambda _: sf.FactorModel(
        {str(day.date()): b.iloc[::-1, ::-1].rename(str.lower) for day, b in BS.items()},
        {day: f.iloc[[1, 2, 0]] for day, f in FS.items()},
        {day: d[::-1].to_dict() | {"OTHER": 1.0} for day, d in DS.items()},
    ),
    "csv": lambda folder: save(folder, [*stacked()[:2], pd.DataFrame(DS).T]),
    "long csv": lambda folder: save(folder, long(), index=False),
    "numbered csv": lambda folder: save(folder, long()),
    "parquet": lambda folder: save(folder, long(), "parquet"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_dated_form_is_the_same_model(form, tmp_path):
    risk = today(FORMS[form](tmp_path)).snapshot.risk
    assert isinstance(risk, FactorRisk)
    assert_allclose(252 * risk.covariance, dense(DATES[-1]))


@pytest.mark.parametrize("codes", [ASSETS, range(12), range(10001, 10013), range(600500, 600512)])
@pytest.mark.parametrize("suffix", [None, "csv", "parquet"])
def test_undated_tables_with_a_singular_covariance(codes, suffix, tmp_path):
    codes = pd.Index(codes).rename(None)
    singular = pd.DataFrame(np.outer(*2 * [[0.17, 0.1, -0.05]]), FACTORS, FACTORS)
    tables = B.set_axis(codes), singular, D.set_axis(codes).to_frame("variance")
    model = save(tmp_path, tables, suffix) if suffix else sf.FactorModel(*tables)
    risk = today(model, PRICES.set_axis(codes, axis=1)).snapshot.risk
    assert_allclose(252 * risk.covariance, B @ singular @ B.T + np.diag(D))


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ((B[1:], F, D), "lack SA.*exclude.*members"),
        ((B, F, D[:-1]), "lack SL"),
        ((B, F.iloc[:2, :2], D), "lacks value"),
        ((B, F - 0.009 * (1 - np.eye(3)) * 3, D), "not positive semidefinite"),
        ((B, F + np.triu(F, 1), D), "not symmetric"),
        ((B, F.where(np.eye(3) > 0), D), "no entry for market with size"),
        ((B, FS | {DATES[155]: -F}, D), "for 2020-08-05 is not a covariance"),
        ((B, F.reset_index(drop=True), D), "names down its side"),
        ((B, F, -D), "negative for SA"),
        ((B, F, (D**0.5).rename("Specific Risk")), "volatilities"),
        ((B, F * 1e4, D), "factor covariance.*percent"),
        ((B, F, D * 100), "specific variance.*percent"),
        ((B, F / 252, D), "factor covariance.*daily"),
        ((B, F, D / 252), "specific variance.*daily"),
        ((pd.concat([B, B[:1]]), F, D), "SA twice"),
        ((pd.concat([B, B[:1].rename(str.lower)]), F, D), "several names"),
        ((B.to_numpy(), F, D), "labels"),
        ((B[:0], F, D), "no numbers"),
        (({"2030-01-01": B}, F, D), "after the last price"),
    ],
)
def test_refusals(tables, message):
    with pytest.raises(sf.InputError, match=message):
        run(sf.FactorModel(*tables))


def test_doubtful_models_are_warned_of(caplog):
    today(sf.FactorModel(B, F, D))
    assert "model" not in caplog.text
    today(sf.FactorModel(B.drop(columns="size"), F, D**0.5))
    assert "no loadings on size" in caplog.text
    assert "or a volatility" in caplog.text


def test_it_is_no_part_of_another_estimator():
    with pytest.raises(sf.InputError, match="by itself"):
        run(Blend(parts=[sf.FactorModel(B, F, D), "oas"]))


def test_assets_that_it_lacks():
    assert not weights(sf.FactorModel(B[1:], F, D), exclude=["SA"])["SA"].any()
    with pytest.raises(sf.NoAnswerError, match="lack SA"):
        today(sf.FactorModel(BS | {DATES[-2]: B[1:]}, F, D))


def test_late_and_stale_tables():
    model = sf.FactorModel(B, F, dict.fromkeys(DATES[100:130:5], D))
    notes = " ".join(run(model).notes)
    assert "not known until 2020-05-20" in notes
    assert "specific variance of model is stale" in notes
    with pytest.raises(sf.InputError, match="allow_stale"):
        today(model)
    assert "stale" in " ".join(today(model, allow_stale=True).notes)


@pytest.mark.parametrize("benchmark", ["SA", pd.Series(1 / 12, ASSETS)])
def test_tracking_error_is_the_models_own(benchmark):
    limits = sf.Constraints(max_tracking_error=0.3)
    model = sf.FactorModel(BS, FS, DS)
    targets = today(model, benchmark=benchmark, exclude=["SB"], constraints=limits)
    held = (ASSETS == "SA") * 1.0 if isinstance(benchmark, str) else benchmark.to_numpy()
    active, risk = targets.weights.to_numpy() - held, targets.snapshot.risk
    forecast = risk.active_variance(targets.weights[risk.assets].to_numpy())
    assert_allclose(252 * forecast, active @ dense(DATES[-1]) @ active)


def test_benchmarks_that_it_does_not_cover():
    with pytest.raises(sf.InputError, match="series of prices"):
        run(sf.FactorModel(B, F, D), benchmark=PRICES.mean(axis=1))
    with pytest.raises(sf.InputError, match="SA, of the `benchmark`"):
        run(sf.FactorModel(B[1:], F, D), benchmark="SA")


def test_checkpoints_follow_the_files(tmp_path, caplog):
    settings = {"checkpoints": tmp_path / "checkpoints", "jobs": 2, "rebalance": 2}
    first = weights(spec := save(tmp_path, stacked()), **settings)
    assert_allclose(weights(spec, **settings), first)
    assert "Resuming" in caplog.text
    save(tmp_path, [B, F, D])
    assert_allclose(weights(spec, **settings), weights(sf.FactorModel(B, F, D), rebalance=2))


def test_a_sweep_is_saved_and_loaded(tmp_path):
    result = run([sf.FactorModel(BS, FS, DS), "oas"], vary={"window": [60, 80]})
    result.save(tmp_path / "run", False)
    assert_allclose(sf.load_result(tmp_path / "run").returns, result.returns)


def test_the_command_line(cli, tmp_path):
    spec = save(tmp_path / "study/vendor", long(), index=False)
    PRICES.to_csv("study/prices.csv")
    (tmp_path / "study/study.toml").write_text(
        'sources = ["prices.csv"]\nestimator = "model:vendor"\nallocator = "min-variance"\n'
        'window = 60\n[run]\nbaseline = "model:vendor | min-variance"\n'
    )
    for command in (
        ["run", "study/study.toml"],
        ["run", "study/prices.csv", "-e", spec, "-e", "oas", "--window", 60, "--out", "out"],
        ["weights", "study/study.toml", "--as-of", DATES[-1].date(), "--report", "today.html"],
    ):
        code, _, err = cli(*command)
        assert code == 0, err
    assert spec in sf.load_result("out").summary.index.get_level_values(0)
    code, _, err = cli("run", "study/prices.csv", "-e", "model:study")
    assert code and "no loadings" in err
