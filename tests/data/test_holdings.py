"""Brokers' exports give the positions, once each, under the prices' names."""

from pathlib import Path

import pytest
from conftest import resaved

import schurfolio as sf
from schurfolio.data import load_holdings

HELD = {"AAA": 100, "BBB": 40}
WEIGHTS = ("weights", "p.csv", "-e", "oas", "--window", 60, "--allow-stale", "--holdings", "h.csv")


@pytest.fixture
def load(tmp_path):
    def read(content, **options):
        (tmp_path / "h.csv").write_text(content, encoding="utf-8")
        return load_holdings(tmp_path / "h.csv", **options)

    return read


@pytest.mark.parametrize(
    "name",
    ["owned_quantity", "second_table", "summary_and_lots", "sweep_and_footer", "symbol_or_isin"],
)
def test_hard_holdings_however_they_are_saved(shared, load, name):
    content = (shared / "hard" / "holdings" / f"{name}.csv").read_text(encoding="utf-8")
    for each in (content, *resaved(content)):
        assert load(each) == load(each, assets=["AAA", "BBB", "CCC"]) == HELD


@pytest.mark.parametrize(
    "content",
    [
        "Wertpapier;Stück\nAAA;100\nBBB;40\n",
        "Titre;Cours;Nombre;Montant\nAAA;80,25;100;8.025,00\nBBB;75,10;40;3.004,00\nSomme;;;11.029,00\n",
        "Symbol,Price,Count,Amount\nAAA,80.25,100,8025\nBBB,75.5,40,3020\n",
        "Account,Value\nZ1,11000\n\nSymbol,Name,Qty\nEquities,,\nAAA,Alpha,100\nFunds,,\nBBB,Beta,40\n,,140\n",
        "Symbol,Bought,Qty\nAAA,,100\nAAA,2022-03-01,60\nAAA,2022-06-01,40\nBBB,,40\nBBB,2022-02-01,40\n",
        "Symbol,Qty,Cost\nAAA,100,1\n,60,2\n,40,3\nBBB,40,4\n",
        "Art,Symbol,Qty\nPosten,AAA,70\nPosten,AAA,30\nGesamt,AAA,100\nGesamt,BBB,40\n",
        "Account,Symbol,Qty\nMine,AAA,50\nMine,BBB,20\nOurs,AAA,50\nOurs,BBB,20\n",
        "Symbol,Qty\nAAA,60\n\nSecond account\nSymbol,Qty\nAAA,40\nBBB,40\n",
        "Symbol,Qty\nAAA,\uff11\uff10\uff10\nAAA,\u221220\nAAA,5-\nAAA,25\nBBB,40\n",
    ],
)
def test_other_brokers(load, content):
    assert load(content) == HELD


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Symbol,Prior Quantity,Current Quantity\nAAA,80,100\nBBB,10,40\n", HELD),
        ("Account,Symbol,Qty\nJoint,AAA,50\nIRA,AAA,25\nRoth,AAA,25\nJoint,BBB,40\n", HELD),
        ("Symbol,Term,Qty\nAAA,Long,100\nBBB,Short,40\n", HELD),
        ("Symbol,Position,Qty\nAAA,Long,100\nBBB,Short,40\n", {"AAA": 100, "BBB": -40}),
        ("Symbol,Action,Qty\nAAA,BUY,150\nAAA,SELL,50\n", "list of trades"),
        ("Symbol,Qty Available,Qty Pledged\nAAA,80,20\n", "`quantity_column`"),
    ],
)
def test_what_could_be_miscounted(load, content, expected):
    if isinstance(expected, str):
        with pytest.raises(sf.InputError, match=expected):
            load(content)
    else:
        assert load(content) == expected


def test_lots_that_are_named_by_their_dates(shared):
    assert load_holdings(shared / "hard" / "lists" / "holdings_lots.csv") == {"AAA": 100, "BBB": 30}


def test_the_prices_names_tell_the_column_of_assets(load):
    content = "Nazwa,Skrót,Ilość\nALPHA,AAA,100\nBETA,BBB,40\n"
    with pytest.raises(sf.InputError, match=r"`asset_column[^`]*`"):
        load(content)
    assert load(content, assets=["AAA.WA", "BBB.WA"]) == load(content, asset_column="skrót") == HELD


def test_what_stays_in_doubt_is_refused_and_the_cure_works(cli, market, load):
    for name in ("AAA", 7203):
        with pytest.raises(sf.InputError, match=f"as much of {name} as its other rows"):
            load(f"Symbol,Qty\n{name},100\n{name},60\n{name},40\n")
    market.to_csv("p.csv")
    Path("h.csv").write_text("Walor,Dostępne,Zablokowane\nFUEL1,100,5\n", encoding="utf-8")
    code, _, err = cli(*WEIGHTS)
    assert code == 2 and "--quantity-column" in err
    assert cli(*WEIGHTS, "--quantity-column", "Dostępne")[0] == 0
    assert cli(*WEIGHTS, "--quantity-column", 2, "--asset-column", 1)[0] == 0


@pytest.mark.parametrize(
    ("listed", "held"),
    [
        ("{}.NS", "{}"),
        ("{}", "NSE:{}"),
        ("{}", "{} US Equity"),
        ("{}-USD", "{}"),
        ("{}", "{}:xnas"),
        ("{}", "{} NASDAQ.NMS"),
    ],
)
def test_names_match_across_an_exchanges_suffix(market, listed, held):
    def orders(listed, held):
        account = sf.Account({held.format("FUEL1"): 100}, 5000)
        targets = sf.target_weights(market.rename(columns=listed.format), "oas", allow_stale=True)
        return sf.plan_orders(targets, account).table["quantity"].tolist()

    assert orders(listed, held) == orders("{}", "{}")


@pytest.mark.parametrize(
    ("names", "held", "message"),
    [
        ({"FUEL1": "AAA.NS", "CARE1": "AAA.BO"}, "AAA", "could be AAA.NS, AAA.BO"),
        ({"FUEL1": "AAA.NS"}, "AAA.L", "None of the holdings"),
        ({"FUEL1": "BRK.B"}, "BRK", "None of the holdings"),
    ],
)
def test_no_orders_where_names_do_not_match(cli, market, names, held, message):
    market.rename(columns=names).to_csv("p.csv")
    Path("h.csv").write_text(f"asset,quantity\n{held},10\n")
    code, _, err = cli(*WEIGHTS, "--cash", 1000, "--orders", "o.csv")
    assert code == 2 and message in err and not Path("o.csv").exists()


def test_a_fund_with_total_in_its_name_is_no_total(load):
    held = {"Vanguard Total Stock Market": 10, "PIMCO Total Return": 4, "Total Bond Index": 5}
    rows = "".join(f"{name},{quantity}\n" for name, quantity in held.items())
    assert load(f"name,quantity\n{rows}Account Total,19\n", assets=[*held][1:]) == held
