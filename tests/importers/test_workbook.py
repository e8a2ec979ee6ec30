import datetime
import zipfile

import pytest

from helpers import make_directory
from importers.importers import WAV, run_importer
from uttprep.errors import DataError

ROWS = [["Summer 2020"], [], ["File", "Speaker", "Text"], ["a.wav", 7, "l'été"], ["b.wav", 7, 12]]


@pytest.fixture
def corpus(tmp_path):
    return make_directory(tmp_path / "corpus", {"a.wav": WAV, "b.wav": WAV})


def save_xlsx(path, merge=None, **sheets):
    workbook = pytest.importorskip("openpyxl").Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if merge:
            sheet.merge_cells(merge)
    workbook.save(path)


def save_ods(path, rows, tail=""):
    def format_cell(value):
        if isinstance(value, int):
            return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        text = f"<text:p>{value}</text:p>"
        return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'

    body = "".join(
        f"<table:table-row>{''.join(map(format_cell, row or ['']))}</table:table-row>"
        for row in rows
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="A">{body}{tail}</table:table>')


@pytest.mark.parametrize("extension", ["xlsx", "ods"])
def test_reads_title_header_and_numbers(corpus, tmp_path, extension):
    path = corpus / f"list.{extension}"
    save_ods(path, ROWS) if extension == "ods" else save_xlsx(path, A=ROWS)
    assert run_importer(corpus, tmp_path / "out")["text"] == {"7-a": "l'été", "7-b": "12"}


def test_reads_every_sheet_that_lists_audio(corpus, tmp_path):
    header = ["path", "text"]
    sheets = {
        "About": [["Made in", 2020]],
        "A": [header, ["a", "x"]],
        "B": [header[::-1], ["y", "b"]],
    }
    save_xlsx(corpus / "list.xlsx", **sheets)
    assert run_importer(corpus, tmp_path / "out")["text"] == {"a": "x", "b": "y"}
    save_xlsx(corpus / "list.xlsx", **sheets | {"B": [header, ["c.wav", "y"]]})
    with pytest.raises(DataError, match=r"list\.xlsx sheet 'B' row 2: there is no audio"):
        run_importer(corpus, tmp_path / "out")


def test_formula_error_is_not_an_empty_transcript(corpus, tmp_path):
    save_xlsx(corpus / "list.xlsx", A=[["path", "text"], ["a.wav", "#N/A"]])
    with pytest.raises(DataError, match="row 2: 'text' is missing"):
        run_importer(corpus, tmp_path / "out")


def test_reads_time_cells_and_merged_cells(corpus, tmp_path):
    half, one = datetime.time(microsecond=500_000), datetime.timedelta(seconds=1)
    rows = [["path", "start", "end", "text"], ["a.wav", 0, half, "x"], [None, half, one, "y"]]
    save_xlsx(corpus / "list.xlsx", merge="A2:A3", A=rows)
    assert list(run_importer(corpus, tmp_path / "out")["segments"].values()) == [
        "a 0 0.5",
        "a 0.5 1",
    ]


def test_merged_cell_in_ods_applies_to_each_of_its_rows(corpus, tmp_path):
    def format_cell(text, row_span=1):
        attributes = f'office:value-type="string" table:number-rows-spanned="{row_span}"'
        return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"

    rows = [
        format_cell("a.wav") + format_cell("ann", row_span=2) + format_cell("x"),
        format_cell("b.wav") + "<table:covered-table-cell/>" + format_cell("y"),
    ]
    tail = "".join(f"<table:table-row><table:table-cell/>{row}</table:table-row>" for row in rows)
    save_ods(corpus / "list.ods", [[], [], ["", "path", "speaker", "text"]], tail)
    assert run_importer(corpus, tmp_path / "out")["text"] == {"ann-a": "x", "ann-b": "y"}


def edit_xlsx(path, address, value, number_format="General"):
    save_xlsx(path, A=[["path", "text"], ["a.wav", "x"]])
    workbook = pytest.importorskip("openpyxl").load_workbook(path)
    workbook["A"][address] = value
    workbook["A"][address].number_format = number_format
    workbook.save(path)


@pytest.mark.parametrize(
    ("value", "number_format"),
    [(0.5, "0%"), (1, "0%"), (5, '"$"0'), (7, "000"), (datetime.date(2020, 5, 3), "d-mmm")],
)
def test_formatted_number_is_rejected_as_transcript(value, number_format, corpus, tmp_path):
    edit_xlsx(corpus / "list.xlsx", "B2", value, number_format)
    with pytest.raises(DataError, match="row 2: the transcript is stored as the value"):
        run_importer(corpus, tmp_path / "out")


@pytest.mark.parametrize("address", ["Z1048576", "XFD1048576", "XFD400"])
def test_distant_cell_is_rejected(address, corpus, tmp_path):
    edit_xlsx(corpus / "list.xlsx", address, "stray")
    with pytest.raises(DataError, match="over 5,000,000 cells"):
        run_importer(corpus, tmp_path / "out")


def test_distant_empty_cell_is_ignored(corpus, tmp_path):
    edit_xlsx(corpus / "list.xlsx", "Z1048576", None, "0%")
    assert run_importer(corpus, tmp_path / "out")["text"] == {"a": "x"}


def test_oversized_workbook_is_rejected(corpus, tmp_path):
    with zipfile.ZipFile(corpus / "list.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        file.writestr("xl/sharedStrings.xml", bytes(101_000_000))
    with pytest.raises(DataError, match="101 MB of uncompressed data"):
        run_importer(corpus, tmp_path / "out")


def test_ods_is_limited_by_its_values_not_its_repeated_empty_cells(corpus, tmp_path):
    empty_rows = (
        '<table:table-row table:number-rows-repeated="1000000">'
        '<table:table-cell table:number-columns-repeated="1000"/></table:table-row>'
    )
    save_ods(corpus / "list.ods", ROWS, empty_rows)
    assert len(run_importer(corpus, tmp_path / "out")["text"]) == 2
    stray = '<table:table-cell office:value-type="float" office:value="1"/>' * 9
    save_ods(corpus / "list.ods", ROWS, f"{empty_rows}<table:table-row>{stray}</table:table-row>")
    with pytest.raises(DataError, match="over 5,000,000 cells"):
        run_importer(corpus, tmp_path / "out")


@pytest.mark.parametrize(("offset", "value"), [(6, 200), (8, 1), (10, 12), (10, 99)])
def test_damaged_or_encrypted_archive_is_rejected(offset, value, corpus, tmp_path):
    save_ods(corpus / "list.ods", ROWS)
    content = bytearray((corpus / "list.ods").read_bytes())
    content[content.rfind(b"PK\1\2") + offset] = value  # In the central directory's last entry.
    (corpus / "list.ods").write_bytes(content)
    with pytest.raises(DataError, match="cannot read the workbook"):
        run_importer(corpus, tmp_path / "out")
