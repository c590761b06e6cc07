import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from solvsite.errors import SolvsiteError
from solvsite.workflows.tables import looks_numeric, read_table, to_numbers


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        "a,b,class\n1.5,1200,x\n-2,,y\n",
        "\ufeffa,b,class\r\n1.5,1200,x\r\n-2,NA,y",
        "a\tb\tclass\r1.5\t1.2e3\tx\r-2\t?\ty\r",
        "sep=;\na;b;class\n1,5;1.200;x\n−2;#N/A;y\n",
        "Results, week 3\n\na;b;Class\n1,5;1 200;x\n(2);-;y\n",
        "Results,,,\n,,,\n,a,b,class\n,1.5,1200,x\n,,,\n,-2,,y\n",
        '# exported\n"a", "b", "class",\n150%, "1,200.0", x ,\n# checked\n-2, , y,\n',
        "a,b,class\n1.5,1200,x\na,b,class\n-2,,y\n",
    ],
)
def test_every_spelling_gives_the_same_table(save, text):
    table = read_table(save(text), expect=["class"])
    assert table.columns.tolist() == ["a", "b", "class"]
    assert table["class"].tolist() == ["x", "y"]
    np.testing.assert_array_equal(to_numbers(table[["a", "b"]], "t"), [[1.5, 1200], [-2, np.nan]])


@given(
    st.lists(st.tuples(st.floats(-1e9, 1e9), st.floats(-1e9, 1e9)), max_size=8),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("\t", "."), (";", ".")]),
)
def test_numbers_survive_any_locale(save, rows, style):
    delimiter, mark = style
    rows = [(0.5, 0.25), *rows]
    lines = [delimiter.join(repr(number).replace(".", mark) for number in row) for row in rows]
    table = read_table(save("\n".join([f"a{delimiter}b", *lines])))
    np.testing.assert_array_equal(to_numbers(table, "t"), rows)


def test_text_stays_as_written(save):
    table = read_table(save("id,chain\n1e10,NA\n0012,\n"))
    assert table.to_dict("index") == {2: {"id": "1e10", "chain": "NA"}, 3: {"id": "0012", "chain": ""}}


def test_a_doubtful_mark_stops_until_it_is_given(save):
    table = read_table(save("a;b\n1,234;1\n2,500;2\n"))
    with pytest.raises(SolvsiteError, match=r"line 2: '1,234' in column 'a'.*--decimal"):
        to_numbers(table, "t")
    assert to_numbers(table, "t", ",")["a"].tolist() == [1.234, 2.5]
    assert to_numbers(table, "t", ".")["a"].tolist() == [1234, 2500]
    assert to_numbers(read_table(save("a,b\n1.234,1\n")), "t")["a"].tolist() == [1.234]


def test_a_stray_word_does_not_make_a_column_text(save):
    table = read_table(save("a,b\n1,red\n2,blue\nlow,3\n"))
    assert looks_numeric(table["a"])
    assert not looks_numeric(table["b"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n \n", "empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n".encode("utf-16"), "UTF-8"),
        ("a,b\n1,2\n1,5,2\n3,4\n", "line 3: this row has 3 cells"),
        ("a,b\n1,2\n3,4\n5", "line 4: this row has 1 cell,"),
        ("a,a\n1,2\n", "two columns are called 'a'"),
        ("aa,b\n1,2\n", "no column 'a'. Did you mean 'aa'"),
        ("a,b\n1,2\n3,<5\n", "line 3: '<5' in column 'b'"),
        ("a,b\n1,1e999\n", "not a finite number"),
        ("a;b\n1,5;1\n2.5;1\n", "line 3: '2.5'.*decimal mark"),
    ],
)
def test_a_bad_table_names_the_cause(save, content, message):
    with pytest.raises(SolvsiteError, match=message):
        to_numbers(read_table(save(content), expect=["a"]), "t")
