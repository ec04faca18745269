import datetime
import io
import zipfile

import openpyxl
import pytest
import xlwt
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.worksheet.table import Table

from qabot.data.files import source
from qabot.data.rows import Row
from qabot.errors import QabotError

HEADER = ["question", "answer"]
FAQ = [["Can I cancel?", "Yes.\nPress Cancel."], ["Code?", "007"], ["Fee?", "NA"], ["Tax?", "None"]]
ROWS = [Row(*cells) for cells in FAQ]


def as_xlsx(edit=lambda book: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, grid in sheets.items():
        sheet = book.create_sheet(name)
        for cells in grid:
            sheet.append(cells)
    edit(book)
    book.save(out := io.BytesIO())
    return out.getvalue()


def rewritten(data, replacements):
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
        for name in old.namelist():
            part = old.read(name)
            for before, after in replacements.items():
                part = part.replace(before, after)
            new.writestr(name, part)
    assert out.getvalue() != data
    return out.getvalue()


def test_workbook_with_title_and_margin(read):
    grid = [[], [None, "Our FAQ"], [], *([None, *cells] for cells in [HEADER, *FAQ])]
    assert read(as_xlsx(faq=grid), "faq.xlsx") == ROWS


VALUES = [
    (7.0, "General", "7"),
    (0.1 + 0.2, "General", "0.3"),
    (4915112345678, "General", "4915112345678"),
    (True, "General", "TRUE"),
    (0.15, "0%", "15%"),
    (1200.5, '"$"#,##0.00', "$1,200.50"),
    (-5, "#,##0.00 [$€-407];[Red](#,##0.00)", "(5.00)"),
    (12.5, BUILTIN_FORMATS[44], "$12.50"),  # Accounting
    (2134, "00000", "02134"),
    (30, '0 "days"', "30 days"),
    (45352, "mm-dd-yy", "2024-03-01"),  # the built-in short date, which each computer shows in its own way
    (45352, "DD.MM.YYYY", "01.03.2024"),
    (45352, "d mmmm yyyy", "1 March 2024"),
    (datetime.time(21, 30), "h:mm AM/PM", "9:30 PM"),
    (1.5, "[h]:mm", "36:00"),
    ("12", '@" kg"', "12 kg"),
    ("text", '#,##0_);(#,##0);"-"_);_(@_)', "text"),
]


def test_number_formats(read):
    def style(book):
        for number, (_, number_format, _) in enumerate(VALUES, 2):
            book["faq"].cell(number, 2).number_format = number_format

    rows = read(as_xlsx(style, faq=[HEADER, *(["What?", value] for value, _, _ in VALUES)]), "faq.xlsx")
    assert [row.answer for row in rows] == [shown for _, _, shown in VALUES]


def test_every_sheet_is_read_or_named(read, caplog):
    def hide(book):
        book["old"].sheet_state = "hidden"

    data = as_xlsx(
        hide,
        notes=[["Read me"]],
        en=[HEADER, *FAQ[:2]],
        empty=[],
        de=[["Frage", "Antwort"], *FAQ[2:]],
        old=[HEADER, *FAQ],
    )
    assert read(data, "faq.xlsx") == ROWS
    assert ["'old'" in caplog.text, "'notes'" in caplog.text, "'empty'" in caplog.text] == [True, True, False]


def test_merged_answer_belongs_to_each_row(read):
    data = as_xlsx(lambda book: book["faq"].merge_cells("B2:B3"), faq=[HEADER, ["A?", "Yes"], ["B?"]])
    assert read(data, "faq.xlsx") == [Row("A?", "Yes"), Row("B?", "Yes")]


def test_errors_are_empty_and_escapes_are_resolved(read):
    data = as_xlsx(faq=[HEADER, ["A?", "#N/A"], ["B?", "one_x000D_\ntwo"]])
    assert read(data, "faq.xlsx") == [Row("B?", "one\ntwo")]


def test_hyperlinks_keep_their_addresses(read):
    def link(book):
        for cell in ("B1", "B2", "B3", "A5"):
            book["faq"][cell].hyperlink = "https://example.com/form"

    answers = ["Use this form", "See example.com/form", '=HYPERLINK("https://example.com/map","The map")', "Yes"]
    rows = read(as_xlsx(link, faq=[HEADER, *zip(["A?", "B?", "C?", "D?"], answers, strict=True)]), "faq.xlsx")
    assert rows == [
        Row("A?", "Use this form (https://example.com/form)"),
        Row("B?", "See example.com/form"),
        Row("C?", "The map (https://example.com/map)"),
        Row("D?", "Yes", {"question link": "https://example.com/form"}),
    ]


def test_hidden_rows_and_columns_are_left_out(read, caplog):
    def hide(book):
        book["faq"].row_dimensions[3].hidden = True
        book["faq"].column_dimensions.group("A", "B", hidden=True)

    data = as_xlsx(hide, faq=[["note", "owner", *HEADER], *(["secret", "Jo", *cells] for cells in FAQ)])
    assert (
        read(data, "faq.xlsx") == read(data, "faq.xlsx", question_column="3", answer_column="4") == [ROWS[0], *ROWS[2:]]
    )
    assert "hidden (row 3)" in caplog.text
    assert "hidden (columns 1, 2)" in caplog.text


@pytest.mark.parametrize("in_table", [False, True])
def test_rows_that_only_a_filter_hides_are_read(read, in_table):
    def hide(book):
        sheet = book["faq"]
        sheet.auto_filter.ref = "A1:B4"
        sheet.auto_filter.add_filter_column(0, ["Can I cancel?", "Fee?"])
        if in_table:
            sheet.add_table(Table(displayName="faq", ref="A1:B4", autoFilter=sheet.auto_filter))
            sheet.auto_filter = type(sheet.auto_filter)()
        for number in (3, 4, 5):  # by the filter, by hand within its range, and by hand below it
            sheet.row_dimensions[number].hidden = True

    assert read(as_xlsx(hide, faq=[HEADER, *FAQ]), "faq.xlsx") == ROWS[:2]


@pytest.mark.parametrize("stray", [" ", "x"])
@pytest.mark.parametrize("grid", [[HEADER, *FAQ], FAQ])
def test_a_far_cell_costs_nothing(read, grid, stray):
    data = as_xlsx(lambda book: book["faq"].cell(1_048_576, 16_384, stray), faq=grid)
    assert read(data, "faq.xlsx") == ROWS


def test_a_sheet_of_notes_is_not_taken_for_pairs(read, caplog):
    notes = [["Owner", "The support team keeps this file."], ["Updated", "In March."]]
    assert read(as_xlsx(about=notes, faq=[HEADER, *FAQ[:2]], more=FAQ[2:]), "faq.xlsx") == ROWS
    assert "'about'" in caplog.text


def test_ids_that_two_sheets_use_are_kept_apart(read, caplog):
    sheets = {name: [["id", *HEADER], [1, *cells]] for name, cells in zip(("en", "de"), FAQ, strict=False)}
    assert [row.id for row in read(as_xlsx(**sheets), "faq.xlsx")] == ["1", "de/1"]
    assert "begin with 'de/'" in caplog.text


def test_rival_answers_in_two_sheets(read, caplog):
    read(as_xlsx(en=[HEADER, ["Fee?", "Five"]], old=[HEADER, FAQ[0], ["fee", "Four"]]), "faq.xlsx")
    assert "'Fee?' ('en' row 2 and 'old' row 3)" in caplog.text


@pytest.mark.parametrize(
    "replacements",
    [
        {b"schemas.openxmlformats.org/spreadsheetml/2006/": b"purl.oclc.org/ooxml/spreadsheetml/"},
        {b'<family val="2" />': b'<family val="34" />', b"<fill><patternFill /></fill>": b"<fill />"},
    ],
)
def test_workbooks_of_other_programs(read, replacements):
    assert read(rewritten(as_xlsx(faq=[HEADER, *FAQ]), replacements), "faq.xlsx") == ROWS


def test_xls(read):
    book = xlwt.Workbook()
    sheet = book.add_sheet("faq")
    for row, cells in enumerate(
        [[*HEADER, "note"], ["Off?"], ["Discount?"], ["Code?", "secret"], ["Fee?", 7, "secret"]]
    ):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    sheet.write_merge(1, 2, 1, 1, 0.15, xlwt.easyxf(num_format_str="0%"))
    sheet.row(3).hidden = sheet.col(2).hidden = True
    book.save(out := io.BytesIO())
    assert read(out.getvalue(), "faq.xls") == [Row("Off?", "15%"), Row("Discount?", "15%"), Row("Fee?", "7")]


def test_ods(read):
    def row(*cells, more=""):
        texts = "".join(f"<t:table-cell><x:p>{cell}</x:p></t:table-cell>" for cell in cells)
        return f'<t:table-row {more}>{texts}<t:table-cell t:number-columns-repeated="16000"/></t:table-row>'

    urn = "urn:oasis:names:tc:opendocument:xmlns"
    content = f"""<o:document-content xmlns:o="{urn}:office:1.0" xmlns:t="{urn}:table:1.0" xmlns:x="{urn}:text:1.0"
        xmlns:l="http://www.w3.org/1999/xlink"><o:body><o:spreadsheet><t:table t:name="faq">
        <t:table-column t:number-columns-repeated="2"/><t:table-column t:visibility="collapse"/>
        {row(*HEADER, "note")}{row("Off?", "15%", "secret", more='t:visibility="filter"')}
        {row("Code?", "secret", more='t:visibility="collapse"')}
        {row("Map?", 'See</x:p><x:p>the<x:s/><x:a l:href="https://example.com/">map</x:a>')}
        {row(more='t:number-rows-repeated="1000000"')}</t:table></o:spreadsheet></o:body></o:document-content>"""
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("content.xml", content)
    assert read(out.getvalue(), "faq.ods") == [Row("Off?", "15%"), Row("Map?", "See\nthe map (https://example.com/)")]


def test_other_archives_are_not_supported(read):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", "<document/>")
    with pytest.raises(QabotError, match=r"not supported.*Markdown"):
        read(out.getvalue(), "faq.docx")


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_BYTES"])
def test_size_limits(read, monkeypatch, limit):
    monkeypatch.setattr(source, limit, 3)
    with pytest.raises(QabotError, match="the limit"):
        read(as_xlsx(faq=[HEADER, *FAQ]), "faq.xlsx")
