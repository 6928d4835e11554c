"""Files that are not delimited text, told by their first bytes so that a message can name them."""

import re

from treefold.data.advice import option
from treefold.data.files.text import Bytes
from treefold.errors import DataError

WORKBOOK = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
PARQUET = b"PAR1\x15"

_SAVE = "Save the table as CSV or Parquet."
_NAME = "Its name must end in {}."
_TABLE = "Read it with read_table or the command line, under a name that ends in {}."
_BINARY = (
    (PARQUET, "a Parquet file", _TABLE.format(".parquet")),
    (rb"PK\x03\x04.*opendocument\.spreadsheet", "a workbook", _TABLE.format(".ods")),
    (rb"PK\x03\x04.*xl/(work|_rels)", "an Excel workbook", _TABLE.format(".xlsx")),
    (WORKBOOK[1], "an Excel workbook or another Office file", _TABLE.format(".xls")),
    (WORKBOOK[0], "a zip archive", _NAME.format(".zip")),
    (rb"\x1f\x8b", "packed with gzip", _NAME.format(".gz")),
    (rb"BZh\d1AY&SY", "packed with bzip2", _NAME.format(".bz2")),
    (rb"\xfd7zXZ\0", "packed with xz", _NAME.format(".xz")),
    (rb"\x28\xb5\x2f\xfd", "packed with Zstandard", _NAME.format(".zst")),
    (rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]", "a 7z, RAR or tar archive", "Unpack it first."),
    (rb"ARROW1\0|FEA1\0", "an Arrow (Feather) file", _SAVE),
    (rb"SQLite format 3\0", "an SQLite database", _SAVE),
    (rb".{8}DUCK.\0", "a DuckDB database", _SAVE),
    (rb"\x89HDF\r\n|MATLAB \d\.\d MAT-file", "an HDF5 or MATLAB file", _SAVE),
    (rb"\x93NUMPY", "a NumPy array", _SAVE),
    (rb"\x80[\x02-\x05]", "a Python pickle", _SAVE),
    (rb"(RDX\d\n)?X\n\0\0\0", "an R data file", _SAVE),
    (rb"\$FL[23]@", "an SPSS file", _SAVE),
    (rb"<stata_dta>|[qrs][\x01\x02]\x01\0", "a Stata file", _SAVE),
    (rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}", "a SAS file", _SAVE),
    (rb"%PDF-\d", "a PDF document", _SAVE),
    (rb"\x89PNG\r\n|\xff\xd8\xff", "a picture", _SAVE),
)
_TEXT = (
    (rb"(?i)(?:\s|%[^\n]*+)*+@relation\s", "Weka's ARFF", "Save it as CSV in Weka, and pass {}."),
    (rb'[\s\[]*+\{\s*+"[^"\n]*+"\s*+:|\s*+\[\s*+\[', "JSON", _SAVE),
    (rb"(?i)\s*+<(\?xml|!doctype|html|table)[\s>]", "HTML or XML", _SAVE),
)


def refuse_binary(data: Bytes) -> None:
    _refuse(data, _BINARY)


def refuse_other_text(text: Bytes) -> None:
    _refuse(text, _TEXT)


def _refuse(data: Bytes, formats: tuple[tuple[bytes, str, str], ...]) -> None:
    ends = data[: 2**16] + data[-(2**16) :]  # a zip archive lists its files at its end
    for signature, name, way_out in formats:
        if re.match(signature, ends, re.DOTALL):
            advice = way_out.format(option("missing", "?"))
            raise DataError(f"The file is {name}, not delimited text. {advice}")
