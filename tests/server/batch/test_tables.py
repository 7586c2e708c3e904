import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.batch.tables import as_text, from_text, read_table
from earmark.errors import InvalidTableError


def read(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content)
    return [
        (row.text("file"), row.number("mos"))
        for row in read_table(tmp_path / "t.csv", ["file", "mos"])
    ]


@pytest.mark.parametrize(
    "text",
    [
        "file,mos\né 1.wav,3.5\nb.wav,\n",
        "\ufeffFile;MOS\r\né 1.wav;3,5\r\n;\r\nb.wav;N/A\r\n",
        'Listening test, March\n\n file , mos,\n"é 1.wav", "3,5",\nb.wav',
        "sep=\t\nmos\tfile\n3.5\té 1.wav\n\tb.wav\n\n",
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, text):
    assert read(tmp_path, text.encode()) == [("é 1.wav", 3.5), ("b.wav", None)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"name,mos\n", "no header row with the columns file, mos"),
        (b"file,mos\na.wav,good\n", "line 2: mos is 'good'"),
        (b"file,mos\na.wav,3,5\n", "line 2: it has more cells"),
        (b"file,mos,MOS\na.wav,3,5\n", "two columns named mos"),
        (b"file,mos\n\xe9.wav,3\n", "not UTF-8"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(InvalidTableError, match=cause):
        read(tmp_path, content)


@given(st.text("'=+-@a"))
def test_written_text_is_no_formula_and_reads_back(name):
    assert not as_text(name).startswith(("=", "+", "-", "@"))
    assert from_text(as_text(name)) == name


@pytest.mark.parametrize(("text", "cause"), [("file\n,\n", "no rows"), ("file\na\0.wav\n", "NUL")])
def test_a_manifest_that_names_no_usable_file_says_so(tmp_path, text, cause):
    (tmp_path / "files.csv").write_text(text)
    with pytest.raises(InvalidTableError, match=cause):
        read_table(tmp_path / "files.csv", ["file"])[0].path("file")
