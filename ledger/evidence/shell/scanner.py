"""The words, operators and here-documents of a POSIX shell line."""

import re
from collections.abc import Callable

_BLANKS = re.compile(r"(?:[ \t\r]++|\\\r?\n)*+(?:#[^\n]*+)?")
_OPERATOR = re.compile(r"&&|\|\||\|&|;;|&(?!>)|[;|\n()]")
_REDIRECTION = re.compile(r"(\d?|&)(<<<|<<-|<<|>>|>&|<&|>\||<>|[<>](?!\())")
_PLAIN = re.compile(r"""[^ \t\r\n'"\\`$;&|()<>]++""")
_IN_QUOTES = re.compile(r'[^"\\`$]++')
_ESCAPED_STRING = re.compile(r"\$'((?:[^'\\]++|\\.)*+)'", re.DOTALL)
_BACKTICKED = re.compile(r"((?:[^`\\]++|\\.)*+)`", re.DOTALL)
_MAX_PIECES = 5000


class Unreadable(Exception):
    """The line is not valid shell, or is past a limit."""


class Scanner:
    def __init__(self, text: str, substitute: Callable[[str | None], object]) -> None:
        """`substitute` gets the text between backticks. Given None, it reads on from a `$(` to just past its `)`."""
        self.text = text
        self.at = 0
        self._substitute = substitute
        self._pieces = 0
        self._documents: list[tuple[str, Callable[[str], None]]] = []

    def peek(self) -> str | None:
        """The next operator, "" at the end, or None before a word or a redirection."""
        self.at = blanks.end() if (blanks := _BLANKS.match(self.text, self.at)) else self.at
        if self.at >= len(self.text):
            return ""
        return found[0] if (found := _OPERATOR.match(self.text, self.at)) else None

    def take(self, operator: str) -> None:
        self._count()
        self.at += len(operator)
        if operator == "\n":
            for delimiter, deliver in self._documents:
                deliver(self._document(delimiter))
            self._documents.clear()

    def expect_document(self, delimiter: str, deliver: Callable[[str], None]) -> None:
        self._documents.append((delimiter, deliver))

    def redirection(self) -> tuple[str, str] | None:
        """The descriptor and the arrow, if a redirection comes next."""
        if not (found := _REDIRECTION.match(self.text, self.at)):
            return None
        self.take(found[0])
        return found[1], found[2]

    def until(self, closer: str) -> str:
        end = self.text.find(closer, self.at)
        if end < 0:
            raise Unreadable
        inside, self.at = self.text[self.at : end], end + len(closer)
        return inside

    def word(self) -> str:
        """One word without its quotes. What the shell would expand stays as a `$`."""
        text, pieces, quoted = self.text, [], False
        while self.at < len(text):
            self._count()
            character = text[self.at]
            if plain := (_IN_QUOTES if quoted else _PLAIN).match(text, self.at):
                pieces.append(plain[0])
                self.at = plain.end()
            elif character == '"':
                quoted = not quoted
                self.at += 1
            elif character == "'":
                self.at += 1
                pieces.append(self.until("'"))
            elif character == "\\":
                escaped = text[self.at + 1 : self.at + 2]
                literal = quoted and escaped not in '"\\$`\n'
                pieces.append("\\" + escaped if literal else escaped.strip("\n"))
                self.at += 2
            elif character in "$`" or text.startswith(("<(", ">("), self.at):
                pieces.append(self._expansion(quoted))
            else:
                break
        if quoted:
            raise Unreadable
        return "".join(pieces)

    def _expansion(self, quoted: bool) -> str:
        text, start = self.text, self.at
        if not quoted and (string := _ESCAPED_STRING.match(text, start)):
            self.at = string.end()
            return string[1]
        self.at += 1
        if text[start] == "`":
            self._substitute(self._backticked())
        elif text.startswith("((", self.at):
            self.until("))")
        elif text.startswith("(", self.at):
            self.at += 1
            self._substitute(None)
        elif text.startswith("{", self.at):
            return "$" + self.until("}")[1:]
        else:
            return "$"
        return "$(…)"

    def _backticked(self) -> str:
        if not (found := _BACKTICKED.match(self.text, self.at)):
            raise Unreadable
        self.at = found.end()
        return found[1].replace("\\`", "`")

    def _document(self, delimiter: str) -> str:
        start = at = self.at
        while delimiter and (at := self.text.find(delimiter, at)) >= 0:
            self._count()
            after = at + len(delimiter)
            before = self.text[max(start - 1, at - 40) : at].rstrip("\t")
            if before.endswith("\n") and self.text[after : after + 1] in ("", "\n", "\r"):
                self.at = after
                return self.text[start:at]
            at = after
        self.at = len(self.text)
        return self.text[start:]

    def _count(self) -> None:
        self._pieces += 1
        if self._pieces > _MAX_PIECES:
            raise Unreadable
