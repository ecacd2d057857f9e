"""One small table in each format that gdviz reads. Its rows lie on y = 2x + 3."""

import json
import lzma
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import scipy.io
import xlwt

LINE = [2, 3]  # the slope and the bias
HEADER = ["x", "y"]
ROWS = [[x, 2 * x + 3] for x in (0.5, 1.25, 2.0, 3.5, 4.75, 7.0)]
LINES = "".join(f"{x},{y}\n" for x, y in ROWS)


def write_csv(path: Path) -> None:
    path.write_text("x,y\n" + LINES, encoding="utf-8")


def write_old_chinese_csv(path: Path) -> None:
    """Its encoding must be guessed, which takes chardet and its models."""
    path.write_text("房屋的建筑面积,房屋的销售价格\n" + LINES, encoding="gbk")


def write_xlsx(path: Path) -> None:
    book = openpyxl.Workbook()
    for row in (HEADER, *ROWS):
        book.active.append(row)
    book.save(path)


def write_xls(path: Path) -> None:
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet1")
    for row, cells in enumerate((HEADER, *ROWS)):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(str(path))


def write_ods(path: Path) -> None:
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'
    rows = "".join(
        f"<table:table-row>{cell.format(x)}{cell.format(y)}</table:table-row>" for x, y in ROWS
    )
    space = "urn:oasis:names:tc:opendocument:xmlns"
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr(
            "META-INF/manifest.xml", f'<manifest:manifest xmlns:manifest="{space}:manifest:1.0"/>'
        )
        book.writestr(
            "content.xml",
            f'<office:document-content xmlns:office="{space}:office:1.0" xmlns:table="{space}:table:1.0">'
            f'<office:body><office:spreadsheet><table:table table:name="Sheet1">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def write_arff(path: Path) -> None:
    header = "@relation line\n@attribute x numeric\n@attribute y numeric\n@data\n"
    path.write_text(header + LINES, encoding="utf-8")


def write_npy(path: Path) -> None:
    np.save(path, ROWS)


def write_mat(path: Path) -> None:
    scipy.io.savemat(path, {"table": ROWS})


def write_json(path: Path) -> None:
    path.write_text(json.dumps([{"x": x, "y": y} for x, y in ROWS]), encoding="utf-8")


def write_dta(path: Path) -> None:
    pd.DataFrame(ROWS, columns=["x", "y"]).to_stata(path, write_index=False)


def write_xz(path: Path) -> None:
    path.write_bytes(lzma.compress(f"x,y\n{LINES}".encode()))


TABLES = {
    "line.csv": write_csv,
    "房价 gbk.csv": write_old_chinese_csv,
    "line.xlsx": write_xlsx,
    "line.xls": write_xls,
    "line.ods": write_ods,
    "line.arff": write_arff,
    "line.npy": write_npy,
    "line.mat": write_mat,
    "line.json": write_json,
    "line.dta": write_dta,
    "line.csv.xz": write_xz,
}
