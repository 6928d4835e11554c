"""Dates and numbers that are about to become categories."""

import warnings

import numpy as np
import pytest

from treefold import DataWarning
from treefold.data.advice import Origin
from treefold.data.cells import Coded
from treefold.data.forms import warn_if_measured


def judge(cells):
    texts = cells.split("|")
    warn_if_measured(Coded(np.arange(len(texts)), texts), Origin("x"))


@pytest.mark.parametrize(
    ("cells", "match"),
    [
        ("Jan-24|Feb-24|NA", "'Jan-24'.*date_format='%b-%y'"),
        ("Jan-2024|Feb-2024", "date_format='%b-%Y'"),
        ("01/2024|02/2024", "date_format='%m/%Y'"),
        ("01/24|02/24|12/24", "date_format='%m/%y'"),
        ("15JAN2024|01FEB2024", "date_format='%d%b%Y'"),
        ("9:30|14:05", "date_format='%H:%M'"),
        ("2024-01-31|2024-02-01", "dates as text"),
        ("31/01/2024|01/02/2024", "dates as text"),
        *(
            (cells, "times in an unknown form")
            for cells in (
                *("5-Mar|6-Mar", "Jan '24|Sept '24", "Mon 15 Jan|Tue 16 Jan", "5-Okt-24|6-Mai-24"),
                *("Mär-24|Mai-24|Okt-24", "janv.-24|févr.-24|août-24", "ene-24|abr-24"),
                *("2024Q1|2024Q2", "Q1 2024|Q2 2024", "2024-W05|2024-W06", "FY24|FY25", "1.2.24"),
                *("2024年1月|2024年2月", "Mon 1/15/2024", "20240131T093000Z"),
                *("01-JAN-24 10.30.00.000000 AM", "31.1.2024 10.30", "1/2/24 9am", "2024-01-31Z"),
            )
        ),
        *(
            (cells, "formatted numbers")
            for cells in (
                *(
                    "1,234.5|2,000",
                    "1,5|2,5",
                    "$5|$6.50",
                    "5%|6%",
                    "USD 5|USD 6",
                    "R$ 5,00|R$ 6,50",
                ),
                *("Rp 1.000|Rp 25.000", "SEK 5|SEK 60", "₱120|₱85"),
                *("1,23,456|12,34,567", "£5k|£7k", '="007"|="012"', "1 1/2|2 3/4", "(5)|(6)"),
            )
        ),
        ("1 kg|2 kg|3 kg|unknown", "the unit 'kg'"),
        ("1.2K|3.4M|560K|12", "the unit 'K'"),
        ("50 m2|62 m2|71 m2", "the unit 'm2'"),
    ],
)
def test_spreadsheet_forms_get_a_warning(cells, match):
    with pytest.warns(DataWarning, match=f"{match}.*categorical="):
        judge(cells)


@pytest.mark.parametrize(
    "cells",
    [
        *("Jan|Feb|Mar", "Q1|Q2|Q3", "1st|2nd|3rd", "1A|1B|2A|2B", "10-19|20-29|0-9", "A1|B2|C3"),
        *("36 months|60 months", "Market 1|Market 2|Marker 3", "H1N1|H3N2", "M10|M12|W32", "NA"),
        *("1|2|3+", "<0|0<=X<200", "1 year|2 years|3 years", "1|2", "20/20|20/40|10/20"),
    ],
)
def test_true_categories_get_none(cells):
    with warnings.catch_warnings(record=True, action="always") as given:
        judge(cells)
    assert not given
