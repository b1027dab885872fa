import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
STUDY = """
format_version = 1
sources = "p.csv"
estimator = "oas"
window = 60
long-short = true
rebalance = 10
groups = "sectors.csv"
end = 2016-06-30
costs = { TECH2 = 20 }
allow_stale = true

[bounds]
FUEL1 = [0.2, inf]

[run]
allocators = ["hrp", "schur:gamma=0.2/0.8"]
group_bounds = { tech = [0, 0.1] }
out = "results"
"""


@pytest.fixture
def study(tmp_path, market):
    folder = tmp_path / "elsewhere"
    folder.mkdir()
    market.to_csv(folder / "p.csv")
    (folder / "sectors.csv").write_text("asset,group\nTECH1,tech\nTECH2,tech\n")
    (folder / "study.toml").write_text(STUDY)
    return folder / "study.toml"


def test_a_study_is_its_flags_and_flags_override_it(cli, study):
    assert cli("run", study, "--window", 50, "--no-long-short")[0] == 0
    folder = study.parent
    flags = (
        "-e oas --window 50 --rebalance 10 --end 2016-06-30 --costs TECH2=20 --bounds FUEL1=0.2: "
        "-a hrp -a schur:gamma=0.2/0.8 --group-bounds tech=0:0.1 --out flagged"
    )
    assert cli("run", folder / "p.csv", "--groups", folder / "sectors.csv", *flags.split())[0] == 0
    first, second = (
        json.loads((out / "run.json").read_text()) for out in (folder / "results", Path("flagged"))
    )
    assert all(first[key] == second[key] for key in ("settings", "strategies", "files"))


def test_one_study_serves_weights_too(cli, study):
    assert cli("weights", study, "--out", "w.json")[0] == 0
    written = json.loads(Path("w.json").read_text())
    assert (written["estimator"], written["date"]) == ("oas", "2016-06-30")
    assert written["weights"]["FUEL1"] >= 0.2
    assert written["settings"]["constraints"]["group_bounds"] == {}


def test_risk_takes_the_live_book_and_its_settings_but_not_its_page(cli, study):
    def risk(*arguments):
        code, out, err = cli("risk", *arguments, "--json")
        assert code == 0, err
        return json.loads(out)

    holdings, targets = study.with_name("h.csv"), study.with_name("t.csv")
    holdings.write_text("asset,quantity\nTECH2,100\n")
    targets.write_text("asset,weight\nFUEL1,0.5\n")
    live = '[weights]\ntargets = "t.csv"\ncash = 900\nwindow = 90\nreport = "today.html"\n'
    flags = (study.with_name("p.csv"), "-e", "oas", "--window", 90, "--end", "2016-06-30")
    flags += ("--groups", study.with_name("sectors.csv"), "--allow-stale")
    of_holdings = risk(*flags, "--holdings", holdings, "--cash", 900)
    of_targets = risk(*flags, "--weights", targets)

    study.write_text(STUDY + live)
    assert (risk(study), risk(study, "--holdings", holdings)) == (of_targets, of_holdings)
    study.write_text(STUDY + live + 'holdings = "h.csv"')
    assert (risk(study), risk(study, "--weights", targets)) == (of_holdings, of_targets)
    assert not study.with_name("today.html").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("window", "windwo", "Did you mean 'window'"),
        ("group_bounds", "group_bonds", "Did you mean 'group_bounds'"),
        ("[run]", "[runs]", "Did you mean 'run'"),
        ("60", "60.5", "window cannot be 60.5"),
        ("true", '"yes"', "true or false"),
        ("= 60", "60", "line 5"),
        ("version = 1", "version = 2", "format_version 1"),
        ("[0.2, inf]", "0.2", "MIN:MAX"),
        ("window = 60", 'weights = "w.csv"\nreport = "r.html"', "are sections"),
        ("TECH2 =", "BRK.B =", "quotes"),
        ('sources = "p.csv"', "", "names no prices"),
    ],
)
def test_mistakes_are_named(cli, study, old, new, message):
    study.write_text(STUDY.replace(old, new, 1))
    code, _, err = cli("run", study)
    assert code == 2 and message in err


@pytest.mark.parametrize("name", ["equities", "crypto"])
def test_the_examples_run_as_their_comments_say(cli, internet, name):
    shutil.copytree(EXAMPLES, "examples")
    text = Path(f"examples/{name}.toml").read_text()
    for symbol in re.findall(r'"([A-Z]+)"', text):
        internet.stock(symbol, dates=pd.bdate_range("2023-03-01", "2024-12-31"))
    for number in range(25):
        internet.coin(f"C{number}", "2023-10-01", volume=number + 1)
    commands = re.findall(r"#   schurfolio (.*)", text)
    assert [cli(*command.split())[0] for command in commands] == [0, 0]
    assert pd.read_csv(f"out/{name}/summary.csv")["rank"].notna().all()
    assert len(pd.read_csv("out/orders.csv")) > 5
