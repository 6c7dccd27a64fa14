"""Compile tables of phrases for languages with and without spaces between words."""

import re


def phrases(spaced: str, unspaced: str = "(?!)") -> re.Pattern[str]:
    """A pattern for any of the alternatives, one or more a line, to be matched against lower-case text.

    Those in `spaced` match whole words only. Writers of a table bound every gap, which keeps matching linear.
    """
    words, runs = ("|".join(map(str.strip, table.strip().splitlines())) for table in (spaced, unspaced))
    return re.compile(rf"(?<![a-zà-ÿа-я])(?:{words})(?![a-zà-ÿа-я])|{runs}")
