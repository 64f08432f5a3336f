"""Tables as people, Windows and spreadsheets save them."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwave_common.errors import HushwaveError
from hushwave_common.tables import read_table, table_text

ROWS = [{"path": "a 1.dat", "person": "Zoë", "split": ""}, {"path": "b.dat", "person": "007", "split": ""}]


def table(folder, content):
    (path := folder / "table.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, ["path", "person"], ["split"])


@pytest.mark.parametrize(
    "text",
    [
        "path,person\na 1.dat,Zoë\nb.dat,007",
        "\ufeffPath;PERSON\r\na 1.dat;Zoë\r\nb.dat;007\r\n",
        "sep=;\npath;person;;\na 1.dat;Zoë;;\n;;;\nb.dat;007\n",
        "Our takes, May\n\nperson\tpath\nZoë\ta 1.dat\n\n007\tb.dat\n",
        '"path", "person"\r"a 1.dat", "Zoë "\r b.dat\u00a0,007\r',
        ",path,person\n,a 1.dat,Zoë\n# later\n,---,---\n,path,person\n,b.dat,007\n",
        '"path","person"\n"a 1.dat" ,"Zoë" \nb.dat,"007"',
        "path|person|split\na 1.dat|Zoë\nb.dat|007|\n\x1a",
    ],
)
def test_every_way_of_saving_gives_the_same_rows(tmp_path, text):
    assert table(tmp_path, text) == ROWS


def test_rows_know_their_line_and_keep_other_columns(tmp_path):
    rows = table(tmp_path, 'Title\npath,person,My Note\na,Ada,"two\nlines"\n\nb,Ben,\n')
    assert [(row.line, row["my_note"]) for row in rows] == [(3, "two\nlines"), (6, "")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("path,who\na,Ada\n", "no column person"),
        ("path,person,Person\na,Ada,Ben\n", "two columns called person"),
        ("path,person\na,Ada\nb,Smith, Ben\n", "line 3: The row has more cells"),
        ('path,person\na,"Ada\nb,Ben\n', "line 2: .* quotes"),
        ('path,person,note\na,Ada,"open\nb,Ben,\n', "line 2: .* quotes"),
        ('path,person,note\na,Ada,\nb,Ben,"open', "line 3: .* quotes"),
        ("path,person\na,A\0da\n", "line 2: .* NUL"),
        ("path,person\na;Ada\n", "line 2: .* ';'"),
        ("path,person\na,Zoë\n".encode("cp1252"), "CSV UTF-8"),
        ("path,person\na,Ada\n".encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_what_could_be_misread_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(HushwaveError, match=cause):
        table(tmp_path, content)


def test_a_missing_table_is_named(tmp_path):
    with pytest.raises(HushwaveError, match=r"gone\.csv cannot be read: No such file"):
        read_table(tmp_path / "gone.csv", ["path"])


CELLS = st.text('aë1 ,;|"#', min_size=1).map(str.strip).filter(lambda cell: "a" in cell)


@given(rows=st.lists(st.tuples(CELLS, CELLS), max_size=5), separator=st.sampled_from(",;\t|"))
def test_what_a_spreadsheet_writes_comes_back(tmp_path_factory, rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("path", "person"), *rows])
    assert [(row["path"], row["person"]) for row in table(tmp_path_factory.getbasetemp(), text.getvalue())] == rows


@pytest.mark.parametrize("name", ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-f(x)", "'=quoted"])
def test_a_formula_is_written_as_text_and_read_back_as_it_was(tmp_path, name):
    text = table_text([["name", "score"], [name, -0.5], ["-plain", 1]])
    assert text.splitlines()[1:] == [f"'{name},-0.5", "-plain,1"]
    (path := tmp_path / "table.csv").write_text(text)
    assert [row["name"] for row in read_table(path, ["name"])] == [name, "-plain"]
