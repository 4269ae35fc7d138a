"""Any text, made safe for pdflatex with no packages loaded."""

import re
import string
import unicodedata

_GREEK = {
    chr(code): unicodedata.name(chr(code)).split()[-1].lower().replace("lamda", "lambda")
    for code in range(0x3B1, 0x3CA)
} | {"\N{GREEK SMALL LETTER OMICRON}": "mathit{o}"}
_MATH = {
    **{sign: sign for sign in "<>|"},  # in text, the default font has other glyphs in their places
    **{letter: f"\\{name}" for letter, name in _GREEK.items()},
    "Δ": r"\Delta",
    "\N{MULTIPLICATION SIGN}": r"\times",
    "\N{MINUS SIGN}": "-",
    "±": r"\pm",
    "≤": r"\leq",
    "≥": r"\geq",
    "†": r"\dagger",
    "~": r"\sim",
}
_TEXT = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*`"},  # else taken as arguments of \\, or as ligatures
    **{sign: f"${command}$" for sign, command in _MATH.items()},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    '"': r"\texttt{\char34}",
    "\N{EN DASH}": "{--}",
    "\N{EM DASH}": "{---}",
    "\N{LEFT SINGLE QUOTATION MARK}": "{`}",
    "\N{RIGHT SINGLE QUOTATION MARK}": "{'}",
    "“": "{``}",
    "”": "{''}",
    **{letter: letter for letter in "ßæÆøØłŁœŒ°²³µ"},
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc", strict=True)
)  # fmt: skip


def escaped(text: str) -> str:
    """A character that pdflatex would stop at is printed as its code point, such as U+4E2D."""
    words = unicodedata.normalize("NFC", " ".join(text.split()))
    parts = re.split("-(?=-)", words)  # hyphens in a row would merge into a dash
    return "-{}".join("".join(map(_character, part)) for part in parts)


def _character(character: str) -> str:
    if character in _TEXT:
        return _TEXT[character]
    if " " <= character <= "~":
        return character
    parts = unicodedata.normalize("NFD", character)
    if parts[0] in string.ascii_letters and parts[1:] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    return f"{{U+{ord(character):04X}}}"
