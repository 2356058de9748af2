"""A number from a sheet or a chart, unrounded, with the meaning that its format gives it."""

import re
from datetime import datetime, time

from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.datetime import from_excel

# A quoted or escaped % in a number format is only a label: it does not scale the value.
_LITERAL = re.compile(r'"[^"]*"|[\\_].')
# In [$€-407] and [$-409], the $ only opens the brackets. After _, a sign stands for its width in spaces.
_CURRENCY = re.compile(r"\[\$([^\]-]+)|(?<![\[_])([$€£¥₹₩])")


def figure(value: object, number_format: str) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        if is_date_format(number_format):
            return figure(from_excel(value), "")
        if "%" in _LITERAL.sub("", number_format):
            return f"{value * 100:.15g}%"
        if re.fullmatch("00+", number_format) and value == int(value):
            return str(int(value)).zfill(len(number_format))  # a postcode or an account number
        currency = _CURRENCY.search(number_format)
        return f"{'-' * (value < 0)}{currency[1] or currency[2] if currency else ''}{abs(value):.15g}"
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value)
