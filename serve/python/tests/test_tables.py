import armi_client
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

RANDOM = np.random.default_rng(2)
SALES = pd.DataFrame(
    {
        "town": RANDOM.choice(["Åre", "Bath", 'say "hi", twice'], 1000),
        "item": RANDOM.integers(0, 50, 1000),
        "price": RANDOM.integers(1, 400, 1000) / 4 + 0.125,
    }
)
ITEMS = pd.DataFrame({"item": range(25, 75), "weight": np.arange(50) / 2})


def assert_same(found, expected, order=None):
    if order:
        found, expected = (frame.sort_values(order) for frame in (found, expected))
    pd.testing.assert_frame_equal(found.reset_index(drop=True), expected.reset_index(drop=True), check_dtype=False)


def test_an_arrow_table_comes_back(job):
    table = pa.table({"n": [1, None, 3], "words": [["a"], [], None], "day": pa.array([1, 2, 3], pa.date32())})
    assert job.put("table", table).get().equals(table)
    assert job.put("table", table[:0]).get().equals(table[:0])


def test_steps_agree_with_pandas(job):
    found = job.call("filter", table=SALES, conditions=[["price", ">", 50], ["town", "!=", "Bath"]])
    assert_same(found, SALES[(SALES.price > 50) & (SALES.town != "Bath")])
    found = job.call("sort_table", table=SALES, by=["town", "item"], descending=[True, False])
    assert_same(found, SALES.sort_values(["town", "item"], ascending=[False, True], kind="stable"))

    functions = ["sum", "min", "max", "mean", "count"]
    found = job.call("group", table=SALES, by="town", aggregates={it: [it, "price"] for it in functions})
    expected = SALES.groupby("town").price.agg(functions).reset_index()
    assert_same(found, expected, ["town"])


@pytest.mark.parametrize("how", ["inner", "left", "outer"])
def test_a_join_agrees_with_pandas(job, how):
    found = job.call("join", left=SALES, right=ITEMS, on="item", how=how)
    assert_same(found, SALES.merge(ITEMS, on="item", how=how), ["item", "town", "price"])


@pytest.mark.parametrize("name", ["sales.csv", "sales.jsonl", "sales.parquet"])
def test_a_saved_table_loads(job, root, name):
    job.call("save_table", table=SALES, path=name)
    assert (root / name).exists()
    assert_same(job.call("load_table", path=name, keep="sales").get().to_pandas(), SALES)


def test_a_path_cannot_leave_the_root(job, root, tmp_path):
    (tmp_path / "other.csv").write_text("a\n1\n")
    (root / "link").symlink_to(tmp_path)
    for path in [tmp_path / "other.csv", f"../{tmp_path.name}/other.csv", "link/other.csv", "l*/other.csv", "link"]:
        with pytest.raises(armi_client.Error, match="`path`"):
            job.call("load_table", path=path)
    with pytest.raises(armi_client.Error, match="`path`"):
        job.call("save_table", table=ITEMS, path="link/new.csv")
    assert not (tmp_path / "new.csv").exists()


def test_groups_with_nulls_and_a_hot_key_agree_with_pandas_on_three_ranks(launch):
    rows = 60_000
    keys = np.where(RANDOM.random(rows) < 0.6, 0, RANDOM.integers(1, 9000, rows))
    frame = pd.DataFrame({"key": keys, "value": RANDOM.integers(0, 900, rows) / 8})
    frame = frame.mask(RANDOM.random(frame.shape) < 0.05)
    names = {"variance": "var", "median": "median", "count_distinct": "nunique", "max": "max", "count": "count"}
    with launch.server(ranks=3).connect() as job:
        found = job.call("group", table=frame, by="key", aggregates={names[it]: [it, "value"] for it in names})
    assert_same(found, frame.groupby("key", dropna=False).value.agg(list(names.values())).reset_index(), ["key"])


def test_semi_and_anti_joins_and_columns_as_arrays(job):
    is_listed = SALES["item"].isin(ITEMS["item"])
    for how, expected in [("semi", SALES[is_listed]), ("anti", SALES[~is_listed])]:
        assert_same(job.call("join", left=SALES, right=ITEMS, on="item", how=how), expected, list(SALES.columns))
    assert_same(job.call("select", table=SALES, columns=["price", "town"]), SALES[["price", "town"]])
    np.testing.assert_array_equal(job.call("to_array", table=ITEMS, columns=["item", "weight"]), ITEMS)


def test_the_types_of_a_spreadsheet_are_found_or_asked_for(job, root):
    def load(text, **csv):
        (root / "sheet.csv").write_text(text)
        return job.call("load_table", path="sheet.csv", csv=csv).to_pydict()

    found = load("Sales\nzip;km;n;ok\n01234;12,5;NA;TRUE\n56789;1,250;3;false\n", skip_lines=1)
    assert found == {"zip": ["01234", "56789"], "km": [12.5, 1.25], "n": [None, 3], "ok": [True, False]}
    unclear = "town;km\nBath;1,250\nYork;7\n"
    with pytest.raises(armi_client.Error, match='`decimal_comma`: the column "km"'):
        load(unclear)
    assert load(unclear, decimal_comma=True)["km"] == [1.25, 7]
    assert load(unclear, decimal_comma=False)["km"] == ["1,250", "7"]
    mixed = "n;km\n1.200;1.034,5\n"
    with pytest.raises(armi_client.Error, match="`decimal_comma`"):
        load(mixed)
    assert load(mixed, decimal_comma=True) == {"n": ["1.200"], "km": [1034.5]}


def test_nan_is_missing_and_zero_has_no_sign(job):
    table = pa.table({"k": [0.0, -0.0, np.nan, -np.nan, None], "v": [1, np.nan, 3, np.nan, 5]})
    found = job.call("group", table=table, by="k", aggregates={it: [it, "v"] for it in ["count", "max", "sum"]})
    assert found.sort_by("k").to_pydict() == {"k": [0, None], "count": [1, 2], "max": [1, 5], "sum": [1, 8]}
    assert job.call("sort_table", table=table, by="k")["v"].to_pylist()[::2] == [1, 3, 5]
    assert job.call("filter", table=table, conditions=[["k", "==", None]]).num_rows == 3


def test_a_value_is_compared_as_it_was_meant(job, root):
    days = pd.to_datetime(["2020-01-01", "2020-01-02"])
    frame = pd.DataFrame({"f": np.float32([0.1, 0.2]), "t": days.as_unit("s").tz_localize("UTC"), "d": days.date})
    frame["n"] = pd.array([None, 2**53 + 1], "Int64")
    noon = pd.Timestamp("2020-01-01T12:00")
    for condition in [["f", ">", 0.1], ["t", ">=", "2020-01-01T00:00:00.5Z"], ["d", ">=", noon]]:
        assert job.call("filter", table=frame, conditions=[condition])["n"].tolist() == [2**53 + 1]
    assert job.call("select", table=frame, columns="n")["n"][1] == 2**53 + 1
    finer = pd.DataFrame({"t": frame.t.dt.as_unit("ns")})
    assert len(job.call("join", left=frame, right=finer, on="t")) == 2
    job.call("save_table", table=frame[["t"]], path="times.csv")
    assert (root / "times.csv").read_text().split() == ["t", "2020-01-01T00:00:00Z", "2020-01-02T00:00:00Z"]


def test_what_would_be_misread_is_refused(job):
    ranks = pd.DataFrame({"rank": pd.Categorical(["low", "high"], ["low", "high"], ordered=True)})
    for problem, inputs, words in [
        ("sort_table", {"table": ranks, "by": "rank"}, "ordered categories"),
        ("select", {"table": ranks, "columns": ["rank", "rank"]}, "twice"),
        ("save_table", {"table": pa.table({"words": [["a, b"]]}), "path": "lists.jsonl"}, r"\.parquet"),
    ]:
        with pytest.raises(armi_client.Error, match=words):
            job.call(problem, **inputs)
