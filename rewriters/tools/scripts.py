"""Find the tool calls in a code-mode script, without running it. Only literal arguments are read."""

import re
from collections.abc import Iterator

MAX_SCRIPT = 1 << 20
_MAX_TOKENS = 20_000
_MAX_DEPTH = 8
_TOKEN = re.compile(
    r"""//[^\n]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?"""
    r"""|"(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?|`(?:[^`\\]++|\\.)*+`?|[\w$]++|\S""",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_RESULT_FIELDS = re.compile(r"\b(?:output|exit_code|wall_time_seconds|chunk_id)\b")


class Script:
    def __init__(self, source: str) -> None:
        found = zip(range(_MAX_TOKENS), _TOKEN.finditer(source, 0, MAX_SCRIPT), strict=False)
        self._tokens = [token[0] for _, token in found if not token[0].startswith(("//", "/*"))]
        self._constants: dict[str, object] = {}

    @property
    def retells(self) -> bool:
        """Does it take results apart, or make up something that looks like one?"""
        return any(
            _RESULT_FIELDS.fullmatch(token.strip("\"'"))
            or "wall_time_seconds" in token
            or ".output}" in token
            for token in self._tokens
        )

    def calls(self) -> Iterator[tuple[str, object]]:
        """Each `tools.name(argument)` in the order written, with None for what is not literal."""
        tokens, at = self._tokens, 0
        while at < len(tokens):
            match tokens[at : at + 4] if tokens[at] in ("tools", "const") else None:
                case ["tools", ".", name, "("]:
                    argument, at = self._value(at + 4, 0)
                    yield name, argument
                case ["const", name, "=", first] if first[0] in "\"'`{" or first == "String":
                    self._constants[name], at = self._value(at + 3, 0)
                case _:
                    at += 1

    def _token(self, at: int) -> str:
        return self._tokens[at] if at < len(self._tokens) else ""

    def _value(self, at: int, depth: int) -> tuple[object, int]:
        if self._tokens[at : at + 3] == ["String", ".", "raw"]:
            return self._token(at + 3)[1:-1], at + 4
        token = self._token(at)
        if token in ("{", "[") and depth < _MAX_DEPTH:
            return self._collection(at, depth + 1)
        if token in ("", "tools", "await", ")", "}", "]", "{", "[", "("):
            return None, at
        if self._token(at + 1) in ("+", ".", "?", "(", "["):
            return None, at
        if token[0] in "\"'`":
            return _string(token), at + 1
        return token if token.isdigit() else self._constants.get(token), at + 1

    def _collection(self, at: int, depth: int) -> tuple[object, int]:
        keyed = self._token(at) == "{"
        members: dict[str, object] = {}
        at += 1
        while self._token(at) not in ("}", "]", ")", ""):
            key = self._token(at).strip("\"'") if keyed else str(at)
            members[key], at = self._value(at + 2 if keyed and self._token(at + 1) == ":" else at, depth)
            nesting = 0
            while (token := self._token(at)) and (nesting or token not in (",", "}", "]", ")")):
                nesting += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
                at += 1
            at += token == ","
        return members if keyed else list(members.values()), at + 1


def _string(token: str) -> str:
    def plain(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)

    return _ESCAPE.sub(plain, token[1:].removesuffix(token[0]))
