import numpy as np
import pytest
from numpy.testing import assert_allclose

FILE = """This file was created using the 202401 CRSP database.
Missing data are indicated by -99.99 or -999.

  Average Value Weighted Returns -- Daily
,Agric,Food ,Soda
20240102,   1.00,  -2.00, -99.99
20240103,   0.50,   0.25, -99.99
20240104,  -1.00,   0.00,   3.00

  Average Equal Weighted Returns -- Daily
,Agric,Food ,Soda
20240102,   9.00,   9.00,   9.00

Copyright 2024 Kenneth R. French
"""


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_the_first_table_is_compounded(internet, fetch, newline):
    internet.french["3_Industries"] = FILE.replace("\n", newline)
    internet.fail("3_Industries", 200, "<html>")
    internet.fail("3_Industries", 500)
    prices, _ = fetch("french:3_Industries")
    assert [*prices] == ["Agric", "Food", "Soda"]
    assert prices.index.day.tolist() == [1, 2, 3, 4]
    expected = [[0.01, -0.02, np.nan], [0.005, 0.0025, np.nan], [-0.01, 0, 0.03]]
    assert_allclose(prices.pct_change()[1:], expected, atol=1e-15)
    internet.french.clear()
    assert fetch("french:3_Industries", "--offline")[0].equals(prices)


@pytest.mark.parametrize("name", ["Nothing", "../up"])
def test_a_wrong_name(internet, cli, name):
    code, _, err = cli("check", f"french:{name}")
    assert code == 2 and name in err
