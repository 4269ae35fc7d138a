"""One small study, and a writer for each way in which a lab may save it."""

import gzip
import io
import zipfile
from xml.sax.saxutils import escape

import h5py
import numpy as np
import pandas as pd
import rdata
from scipy.io import savemat

TEXT = """subject,trial,rt,choice,value_left,value_right,gaze,duration,cond,day,pupil
007,1,1782,left,1.1,7,right,318,1,2024-01-31,3.5
007,1,1782,left,1.1,7,,40,1,2024-01-31,
007,1,1782,left,1.1,7,left,1160,1,2024-01-31,3.25
7,1,900,right,-4,2,right,650.5,2,2024-02-01,4
Zoë,2,,,4,2,right,650,2,2024-02-01,4
"""
STUDY = pd.read_csv(io.StringIO(TEXT), dtype={"subject": str})
PEOPLE = pd.DataFrame({"subject": ["007", "7"], "age": [20, 30]})


def grid(table):
    return [list(table), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]


def xlsx(path, **sheets):
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        for name, table in sheets.items():
            table.to_excel(book, sheet_name=name, index=False, startrow=2, startcol=1)
            book.sheets[name]["A1"] = "Snack study, wave 2"


def ods(table, path, repeats=1):
    def cell(value):
        if isinstance(value, str):
            text = f"<text:p>{escape(value)}</text:p>"
            return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'
        number = "" if value is None else f' office:value-type="float" office:value="{value}"'
        return f"<table:table-cell{number}/>"

    rows = [f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in grid(table)]
    rows[-1] = rows[-1].replace(">", f' table:number-rows-repeated="{repeats}">', 1)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            '<office:document-content><office:body><office:spreadsheet><table:table table:name="a">'
            f"{''.join(rows)}</table:table></office:spreadsheet></office:body>"
            "</office:document-content>",
        )


def mat_columns(table):
    """Text as a cell array, in which '' is an empty cell."""
    return {
        name: cells.fillna("").to_numpy(object) if cells.dtype == "str" else cells.to_numpy(float)
        for name, cells in table.items()
    }


def mat_records(records):
    array = np.empty(len(records), [(name, object) for name in records[0]])
    for at, record in enumerate(records):
        array[at] = tuple(np.zeros((0, 0)) if cell is None else cell for cell in record.values())
    return array


def mat_rows(table):
    header, *rows = grid(table)
    return mat_records([dict(zip(header, row, strict=True)) for row in rows])


def mat_trials(table):
    """One element per trial, with vectors of its fixations."""
    trials = [mat_columns(rows) for _, rows in table.groupby(["subject", "trial"], sort=False)]
    own = ("gaze", "duration", "pupil")
    return mat_records([{k: v if k in own else v[0] for k, v in each.items()} for each in trials])


def mat_cells(table):
    return np.array([["" if cell is None else cell for cell in row] for row in grid(table)], object)


def mat_73(table, path):
    """A struct of columns, laid out as MATLAB does with -v7.3."""

    def stored(group, name, cells, kind, **attributes):
        made = group.create_dataset(name, data=cells)
        made.attrs.update(MATLAB_class=np.bytes_(kind), **attributes)
        return made.ref

    with h5py.File(path, "w", userblock_size=512) as file:
        texts, struct = file.create_group("#refs#"), file.create_group("data")
        fields = np.empty(table.shape[1], h5py.vlen_dtype("S1"))
        for at, (name, cells) in enumerate(mat_columns(table).items()):
            fields[at] = np.array(list(name), "S1")
            if cells.dtype != object:
                stored(struct, name, cells[None], "double")
                continue
            references = [
                stored(texts, f"{name}{i}", np.uint16([*map(ord, text)])[:, None], "char")
                if text
                else stored(texts, f"{name}{i}", np.uint64([0, 0]), "char", MATLAB_empty=1)
                for i, text in enumerate(cells)
            ]
            stored(struct, name, np.array([references], h5py.ref_dtype), "cell")
        struct.attrs.update(MATLAB_class=np.bytes_("struct"), MATLAB_fields=fields)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def r_frame(table):
    texts = table.select_dtypes("str")
    return table.astype(dict.fromkeys(texts, "string[python]")).rename(index=lambda row: row + 1)


def with_types(table):
    """Dates as dates, labels as categories and numbers in single precision."""
    table = table.astype(dict.fromkeys(table.select_dtypes(float), np.float32))
    table = table.astype(dict.fromkeys(table.filter(["choice", "gaze"]), "category"))
    return with_dates(table)


def with_dates(table):
    return table.assign(day=pd.to_datetime(table["day"])) if "day" in table else table


WRITERS = {
    "study.tsv": lambda table, path: table.to_csv(path, sep="\t", index=False),
    "study.csv.gz": lambda table, path: path.write_bytes(
        gzip.compress(table.to_csv().encode(), mtime=0)
    ),
    "report.xls": lambda table, path: table.to_csv(
        path, sep="\t", na_rep=".", encoding="utf-16", index=False
    ),
    "study.xlsx": lambda table, path: xlsx(path, people=PEOPLE, gaze=with_dates(table)),
    "study.ods": ods,
    "study.dta": lambda table, path: with_types(table).to_stata(
        path, write_index=False, version=118
    ),
    "study.parquet": lambda table, path: with_types(table).set_index("subject").to_parquet(path),
    "study.rds": lambda table, path: rdata.write_rds(path, r_frame(table)),
    "study.RData": lambda table, path: rdata.write_rda(
        path, {"people": r_frame(PEOPLE), "n": 3, "gaze": r_frame(table)}, compression=None
    ),
    "columns.mat": lambda table, path: savemat(
        path, {"data": mat_columns(table), "screen": [8, 6]}
    ),
    "variables.mat": lambda table, path: savemat(path, mat_columns(table), do_compression=True),
    "rows.mat": lambda table, path: savemat(path, {"study": {"rows": mat_rows(table)}}),
    "trials.mat": lambda table, path: savemat(path, {"trials": mat_trials(table)}),
    "cells.mat": lambda table, path: savemat(path, {"cells": mat_cells(table)}),
    "hdf5.mat": mat_73,
}
