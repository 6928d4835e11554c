"""Reading files as people save them."""

import gzip
import json
import warnings
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import support
from treefold import (
    Categorical,
    DataError,
    DataWarning,
    Numeric,
    Schema,
    Time,
    dataset,
    load_sample,
    read_columns,
    read_csv,
)
from treefold.data.encoding import encode
from treefold.data.files import stored

pytestmark = pytest.mark.filterwarnings("error")

NAN = np.nan
CLEAN = "size,city,sold\n1.5,São Paulo,yes\n,Oslo,no\n-1200,Oslo,yes\n"
EXPECTED = dataset(
    {
        "size": [1.5, None, -1200],
        "city": ["São Paulo", "Oslo", "Oslo"],
        "sold": ["yes", "no", "yes"],
    }
)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("csv")

    def save(content, name="table.csv"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return save


@pytest.fixture
def column(saved):
    """Read some cells as the only feature; gives its column and values."""

    def read(*cells, between=",", **options):
        lines = [f"x{between}y", *(f'"{cell}"{between}a' for cell in cells)]
        data = read_csv(saved("\n".join(lines)), **options)
        return data.schema.features[0], data.x[0].tolist()

    return read


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separator in the header": CLEAN.replace("\n", ",\n", 1),
    "trailing separators in the rows": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "spaces": CLEAN.replace(",", " , "),
    "quotes after spaces": CLEAN.replace(",Oslo,", ', "Oslo" ,'),
    "title": "Sales\n" + CLEAN,
    "padded title": "Sales,,\n,,\n" + CLEAN,
    "title with a comma": "Sales, 2024\n\n" + CLEAN,
    "notes": "Made by,me\nOn,Monday\n\n" + CLEAN,
    "long title with commas": "Sales in Oslo, Rome, Bern, Graz\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "separate accents": CLEAN.replace("ã", "a\u0303"),
    "typographic minus": CLEAN.replace("-", "−"),
    "full-width digits": CLEAN.replace("1.5", "１．５").replace("-1200", "－１２００"),
    "thousands": CLEAN.replace("-1200", '"-1,200.0"'),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200,0"),
    "thousands spaces": CLEAN.replace("1200", "1\u00a0200"),
    "R": '"","size","city","sold"\n"1",1.5,"São Paulo","yes"\n"2",NA,"Oslo","no"\n'
    '"3",-1200,"Oslo","yes"\n',
    **{
        f"gap {gap}": CLEAN.replace("\n,", f"\n{gap},")
        for gap in ("NA", "n/a", "N/A", "?", "-", ".", "NaN", "null", "#N/A", " NA ")
    },
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_untidy_files_give_the_clean_result(saved, content):
    assert read_csv(saved(content)) == EXPECTED


def test_options_that_say_how_a_file_is_written(saved):
    assert read_csv(saved(CLEAN.encode("utf-16")), encoding="utf-16") == EXPECTED
    assert read_csv(saved(gzip.compress(CLEAN.encode()), "table.CSV.GZ")) == EXPECTED
    assert read_csv(saved(CLEAN.replace(",", "|")), separator="|") == EXPECTED
    assert read_csv(saved(CLEAN.split("\n", 1)[1]), columns=["size", "city", "sold"]) == EXPECTED
    assert read_csv(saved(CLEAN.replace("\n,", "\n-999.0,")), missing=[-999]) == EXPECTED
    assert read_csv(str(saved(CLEAN)), "SOLD", categorical=["City"]) == EXPECTED


def test_another_encoding_is_refused_until_it_is_named(saved):
    path = saved("x,y\n1,是\n2,否\n".encode("gbk"))
    with pytest.raises(DataError, match=r"not utf-8 text: line 2 .*encoding='gbk'"):
        read_csv(path)
    assert read_csv(path, encoding="gbk").classes == ("否", "是")


def test_names_and_cells_stay_intact(saved):
    texts = ['R&D <"net">', "C:\\New\\", "it's", "a,b", "年齢", "</script>", "=1+1", "two\nlines"]
    row = ",".join('"' + text.replace('"', '""') + '"' for text in texts)
    data = read_csv(saved(f"{row},y\n{row.replace('a,b', 'b;c')},1\n"), ignore=[0, 1, 2, 4, 5])
    assert data.schema.features == (
        Categorical("a,b", ["b;c"]),
        Categorical("=1+1", ["=1+1"]),
        Categorical("two\nlines", ["two\nlines"]),
    )


@pytest.mark.parametrize(
    "cells",
    [
        ("NA", "EU", "none"),
        ("FALSE", "TRUE"),
        ("10-19", "0-2", "3-5"),
        ("<0", "0<=X<200"),
        ("1_2", "3_4"),
        ("1st", "2nd", "3rd"),
        ("1", "a", "b"),
    ],
)
def test_text_stays_text(column, cells):
    assert column(*cells)[0] == Categorical("x", sorted(cells))


def test_missing_applies_to_text_too(column):
    found, values = column("?", "a", "", missing="?")
    assert found.values == ("a",)
    np.testing.assert_array_equal(values, [NAN, 0, NAN])


def test_declared_categories_keep_their_text_or_take_the_listed_type(column):
    assert column("01", "1", categorical="x")[0].values == ("01", "1")
    assert column("1", "2.0", categorical={"x": [2, 1]})[1] == [1, 0]
    assert column("TRUE", "false", categorical={"x": [False, True]})[1] == [1, 0]


@pytest.mark.parametrize(
    ("cells", "options", "classes"),
    [
        (["1", "0"], {}, (0, 1)),
        (["1.0", "0"], {}, ()),
        ([str(n) for n in range(21)], {}, ()),
        ([str(n) for n in range(20)] + ["01"], {}, tuple(range(20))),
        ([str(n) for n in range(21)], {"task": "classification"}, tuple(range(21))),
        (["1", "0"], {"labels": str}, ("0", "1")),
        (["1", "0"], {"categorical": "y"}, ("0", "1")),
        (["TRUE", "FALSE"], {"labels": bool}, (False, True)),
    ],
)
def test_the_targets_type(saved, cells, options, classes):
    data = read_csv(saved("x,y\n" + "".join(f"1,{cell}\n" for cell in cells)), **options)
    assert repr(data.classes) == repr(classes)


@pytest.mark.parametrize(
    ("cells", "options", "numbers"),
    [
        (("1,234", "5"), {"thousands": ","}, [1234, 5]),
        (("1,234", "5"), {"decimal": ","}, [1.234, 5]),
        (("1,234", "1,234,567"), {}, [1234, 1234567]),
        (("1,234", "0,5"), {"between": ";"}, [1.234, 0.5]),
        (("1.234", "0.5"), {"between": ";"}, [1.234, 0.5]),
        (("1.234", "5"), {"between": ";", "thousands": "."}, [1234, 5]),
        (("1.234", "5"), {"between": "\t"}, [1.234, 5]),
        (("1'234.5", "-inf"), {}, [1234.5, -np.inf]),
        (("１．５", "２．５"), {}, [1.5, 2.5]),
        (("9007199254740992", "1e300"), {}, [2**53, 1e300]),
    ],
)
def test_numbers(column, cells, options, numbers):
    assert column(*cells, **options) == (Numeric("x"), numbers)


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (("2024-02-01", "2024-01-31 14:05"), {}),
        (("2024-02-01T01:00:00+01:00", "2024-01-31T14:05:00Z"), {}),
        (("2024/2/1", "2024/1/31 14:05"), {}),
        (("01/02/2024", "31/01/2024 14:05:00"), {}),
        (("2/1/2024 12:00 AM", "1/31/2024 2:05 PM"), {}),
        (("01.02.2024", "31.01.2024 14:05"), {}),
        (("1 Feb 2024", "31 Jan 2024 14:05"), {}),
        (("February 1, 2024", "January 31, 2024 14:05"), {}),
        (("01-Feb-24", "31-Jan-24 14:05"), {}),
        (("2024年2月1日", "2024年1月31日 14:05"), {}),
        (("01/02/24", "31/01/24 14:05"), {"date_format": "%d/%m/%y"}),
        (("202402010000", "202401311405"), {"date_format": "%Y%m%d%H%M"}),
    ],
)
def test_dates(column, cells, options):
    times = (datetime(2024, 2, 1, tzinfo=UTC), datetime(2024, 1, 31, 14, 5, tzinfo=UTC))
    found, seconds = column(*cells, "NA", **options)
    assert found == Time("x")
    np.testing.assert_array_equal(seconds, [time.timestamp() for time in times] + [NAN])


@pytest.mark.parametrize(
    ("cells", "options", "match"),
    [
        (("1", "2", "about 3"), {}, "'about 3' in line 4, among numbers.*missing=.*categorical="),
        (("1",) * 300 + ("#DIV/0!",), {}, "'#DIV/0!' in line 302"),
        (("oops", "0", "0", "0"), {}, "'oops' in line 2"),
        (("5", "1,234"), {}, "'1,234' in line 3.*thousands=',' or decimal=','"),
        (("5", "1,234"), {"between": ";"}, "thousands=',' or decimal=','"),
        (("5", "1.234"), {"between": ";"}, "thousands='.' or decimal='.'"),
        (("0,5", "1.234"), {"between": ";"}, "'1.234' in line 3"),
        (("1,5", "2,5"), {}, "decimal=','"),
        (("$5", "$6.50"), {}, "extra signs"),
        (("5%", "6%"), {}, "extra signs"),
        (("5", "(6)"), {}, "extra signs"),
        (("9007199254740992", "9007199254740993"), {}, "9007199254740993 in line 3"),
        (("01/01/2024", "01/02/2024"), {}, "line 3, an ambiguous date.*'%d/%m/%Y' or .*'%m/%d/%Y'"),
        (("2024-01-31", "2024-02-30"), {}, "'2024-02-30' in line 3, which is not a date"),
        (("2024-01-31", "2024-02-01", "soon"), {}, "'soon' in line 4"),
        (("31/01/2024", "01/31/2024"), {}, "not a date"),
    ],
)
def test_a_number_or_date_column_never_becomes_categories_silently(column, cells, options, match):
    with pytest.raises(DataError, match=f"Column 'x' has .*{match}"):
        column(*cells, **options)


@pytest.mark.parametrize(
    ("content", "match"),
    [
        ("x,y\n1 kg,a\n2 kg,b\n3.5 kg,a\n", "the unit 'kg'"),
        ("x,y\nOslo,a\noslo,b\n", "'Oslo' and 'oslo'"),
        ("x,y\nOslo\0,a\nOslo,b\n", "differ only by case or form"),
        ("x,y\nOs\u200blo,a\nOslo,b\n", "differ only by case or form"),
        ("x,y\n9:30,a\n14:05,b\n", "times in an unknown form.*date_format="),
        ("x,y\n15. Januar 2024,a\n1. Mai 2024,b\n", "times in an unknown form"),
        ("x;y\nMon, January 15th, 2024;a\n", "times in an unknown form"),
        ("1.5,a\n2.5,b\n3.5,a\n", "Line 1 .* looks like data"),
        ("red,a\nblue,b\nred,a\n", "Line 1 .* looks like data"),
        ("x,y\nred,1.5\nblue,2\nTotal,3.5\n", "Line 4 starts with 'Total'"),
        ("x,y\nred,a\n\ufeffx,y\nblue,b\n", "Line 3 repeats the header"),
        ("x,y\nJan-24,a\nFeb-24,b\n", "'Jan-24'.*date_format='%b-%y'"),
        ("x,y\n13-Jan-85,a\n13-Jan-55,b\n", "'13-Jan-55' in line 3.* 2055, not 1955"),
    ],
)
def test_doubtful_files_get_a_warning(saved, content, match):
    with pytest.warns(DataWarning, match=match):
        read_csv(saved(content))


@pytest.mark.parametrize(
    ("content", "options", "match"),
    [
        ("", {}, "empty"),
        ("x,y\n", {}, "no rows"),
        ("x|y\n1|a\n", {}, r"only one column, 'x\|y'.*separator="),
        (CLEAN + "1,Rome\n", {}, "Line 5 has 2 cells .* header has 3"),
        (CLEAN + "1,5,Rome,no\n", {}, "Line 5 has 4 cells .* quotes"),
        ('x,y\n"a\nb",1\n\nc\n', {}, "Line 5 has 1 cell "),
        (CLEAN + "Total,,\n", {}, "'sold' is missing .* 1 row, first in line 5.*totals"),
        ('x,y\n1,"a\n2,b\n3,c\n', {}, "Line 2 has a quotation mark that is not closed"),
        ('x,y\n1,"a\n2,"b"\n3,c\n', {}, "Line 2 has a quotation mark that is not closed"),
        ("x,,y\n1,2,a\n", {}, "Line 2 has '2' in cell 2, which has no name"),
        ("x,x,y\n1,2,a\n", {}, "two columns named 'x'"),
        (CLEAN.replace("ã", "a").encode("utf-16-le"), {}, "zero bytes"),
        (",".join(["c"] * 100_001), {}, "limit is 100,000"),
        (CLEAN, {"target": "price"}, "no column 'price'"),
        (CLEAN, {"encoding": "klingon"}, "encoding 'klingon'"),
        (CLEAN, {"separator": ", "}, "one character"),
        (CLEAN, {"decimal": "x"}, "decimal mark"),
        (CLEAN, {"decimal": ",", "thousands": ","}, "thousands mark"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_refusals_name_the_cause_and_the_place(saved, content, options, match):
    with pytest.raises(DataError, match=match):
        read_csv(saved(content), **options)


@pytest.mark.parametrize("header", ["Colour,Sold", "colour,other", "paint,bought"])
def test_a_header_read_as_data_gets_a_warning(saved, header):
    rows = "red,yes\nblue,no\nred,no\nblue,yes\n"
    assert len(read_csv(saved(rows), columns=["colour", "sold"])) == 4
    with pytest.warns(DataWarning, match="Line 1 is read as data but looks like a header"):
        read_csv(saved(f"{header}\n{rows}"), columns=["colour", "sold"])


def test_the_advised_date_formats_work(saved, column):
    assert column("Jan-70", "Feb-70", date_format="%b-%y") == (Time("x"), [0, 31 * 86400])
    path, schema = saved("d\n19700102\n"), Schema([Time("d")])
    with pytest.raises(DataError, match=r"'19700102' in line 2.*date_format='%Y%m%d'"):
        read_columns(path, schema)
    assert read_columns(path, schema, date_format="%Y%m%d")["d"].tolist() == [86400]


def test_a_file_to_predict_may_spell_categories_another_way(saved):
    schema = Schema([Categorical("a", ["1", "2"]), Categorical("b", [0.5, 1.5])])
    found = read_columns(saved("a;b\n2,0;1,50\n1;0,5\n"), schema)
    assert (found["a"].tolist(), found["b"].tolist()) == (["2", "1"], [1.5, 0.5])


def test_files_that_cannot_be_read(saved, tmp_path):
    packed = gzip.compress(CLEAN.encode())
    for path in (tmp_path / "absent.csv", tmp_path, "a\0b", None, saved(packed[:-9], "cut.gz")):
        with pytest.raises(DataError, match=r"Cannot|not a file"):
            read_csv(path)


def test_the_unpacked_size_is_limited(saved, monkeypatch):
    monkeypatch.setattr(stored, "MAX_UNPACKED_BYTES", 1000)
    assert read_csv(saved(gzip.compress(CLEAN.encode()), "small.gz")) == EXPECTED
    with pytest.raises(DataError, match="limit of 1,000 bytes"):
        read_csv(saved(gzip.compress(CLEAN.encode() * 100), "large.gz"))


def test_an_ignored_column_is_not_judged(saved):
    assert read_csv(saved("x,d,y\n1,01/02/2024,a\n"), ignore="d").schema.names == ("x",)


def test_an_ignored_column_can_still_play_a_part(saved):
    data = read_csv(saved("x,w,y\n1,2.5,a\n"), weights="w", ignore="w")
    assert data.weights.tolist() == [2.5]


def test_a_file_to_predict_follows_the_schema(saved):
    features = [Categorical("t", ["1", "a"]), Categorical("i", [1, 2]), Numeric("n"), Time("d")]
    schema = Schema([*features, Categorical("b", [False, True])])
    path = saved("B,note,d,n,i,t\nTRUE,$1,1970-01-02,NA,2,1\nfalse,,,,NA,2\n")
    x = encode(read_columns(path, schema), schema)
    np.testing.assert_array_equal(x, [[0, NAN], [1, NAN], [NAN, NAN], [86400, NAN], [1, 0]])
    assert encode(read_columns(saved("b,d,n,i,t\n"), schema), schema).shape == (5, 0)
    with pytest.raises(DataError, match="'n' has 'low' in line 2"):
        read_columns(saved("n\nlow\n"), schema)
    with pytest.raises(DataError, match="no column 't'"):
        read_columns(saved("other\n1\n"), schema)


PIECES = [
    *',,,;\t\n\n\n\r" .-_e\0\ufeff',
    *("1", "0", "234", "1,234", "a", "é", "NA", "inf", "9" * 20, "1e999", "٣", "²", "TRUE"),
    *("2024-01-31", "01/02/2024", "0000-01-01", " 25:61", "Total"),
]
OPTIONS = {
    "separator": st.sampled_from(",; \0é"),
    "decimal": st.sampled_from(".,"),
    "thousands": st.sampled_from(".,' "),
    "date_format": st.sampled_from(["%d/%m/%Y", "%", "%Y%Y", "%Y", ""]),
    "missing": st.sampled_from(PIECES),
    "encoding": st.sampled_from(["utf-16", "gbk", "hex", "idna"]),
    "columns": st.just(["a", "b"]),
}
CELLS = st.lists(st.sampled_from(PIECES), max_size=2).map("".join)
FILES = st.one_of(
    st.binary(max_size=20),
    st.lists(st.sampled_from(PIECES), max_size=30).map("".join),
    st.lists(CELLS, max_size=5).map(lambda cells: "a,b\n" + "".join(f'"{c}",1\n' for c in cells)),
)


@settings(max_examples=300)
@given(
    FILES, st.fixed_dictionaries({}, optional=OPTIONS), st.sampled_from(["a.csv"] * 9 + ["a.gz"])
)
def test_any_file_gives_a_table_or_a_data_error(saved, content, options, name):
    path = saved(content, name)
    schemas = [Schema([c]) for c in (Numeric("a"), Time("a"), Categorical("a", [1, "a"]))]
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        for read, *rest in [(read_csv,), *((read_columns, schema) for schema in schemas)]:
            try:
                assert len(read(path, *rest, **options)) > 0
            except DataError as error:
                assert str(error).endswith(".")


def described_tables():
    path = support.SHARED / "data/schema.json"
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


@pytest.mark.parametrize("name", described_tables())
def test_real_tables_have_their_published_types(name):
    described, data = described_tables()[name], support.table(name)
    *features, target = described["columns"]
    assert (len(data), np.isnan(data.x).sum()) == (described["rows"], described["missing_cells"])
    assert set(map(str, data.classes)) <= set(target.get("values", ()))
    for expected, found in zip(features, data.schema.features, strict=True):
        assert found.name == expected["name"]
        if expected["type"] == "nominal":
            assert set(found.values) <= set(expected["values"])
        else:
            assert isinstance(found, Numeric)


@pytest.mark.parametrize(
    ("name", "shape"),
    [("iris", (4, 150)), ("penguins", (7, 344)), ("lenses", (4, 24)), ("weather", (4, 14))],
)
def test_samples_load_and_are_credited(name, shape):
    assert load_sample(name).x.shape == shape
    assert f"{name}.csv" in support.table_path(name).with_name("CREDITS.md").read_text()


def test_an_unknown_sample_lists_the_known_ones():
    with pytest.raises(DataError, match="'iris', 'lenses'"):
        load_sample("mnist")


BARS = "name, first|size|y\n" + "Lee, Al|big|u\nLee, Bo|small|v\n" * 3


def test_bars_that_cut_as_evenly_as_the_guess_get_a_warning(saved):
    with pytest.warns(DataWarning, match=r"cut at ','.*separator='\|'.*separator=','"):
        read_csv(saved(BARS))
    assert read_csv(saved(BARS), separator="|").schema.names == ("name, first", "size")
    assert read_csv(saved(BARS), separator=",").schema.names == ("name",)


def test_bars_in_cells_alone_get_none(saved):
    assert read_csv(saved("tags,y\n" + "a|b,u\nb|c,v\n" * 3)).schema.names == ("tags",)


@pytest.mark.parametrize("gap", ["\n", ",\n", "\n\n"])
def test_notes_as_wide_as_the_table_get_a_warning(saved, gap):
    text = f"Report,Sales\nRegion,North\n{gap}colour,sold\n" + "red,yes\nblue,no\n" * 2
    with pytest.warns(DataWarning, match="Line [45] .* like a header .*'colour'.*lines above"):
        read_csv(saved(text))


@pytest.mark.parametrize("row", ["green,yes", "green,", "red,maybe", "green,NA"])
def test_a_row_of_data_after_a_blank_line_gets_none(saved, row):
    text = f"colour,sold,\nred,yes,\n\n{row},\n" + "red,yes,\nblue,no,\n" * 2
    schema = Schema([Categorical("colour", ["blue", "green", "red"])])
    with pytest.warns(DataWarning, match="Line 3 has no value") as given:
        assert len(read_columns(saved(text), schema)["colour"]) == 6
    assert len(given) == 1
