"""Masks strings that look like credentials, for pins, terminals, pages and exports."""

import re

MASK = "[masked]"

_TOKENS = re.compile(
    r"""(?<![A-Za-z0-9_-])(?:
        (?:sk|rk|pk)[-_](?=[A-Za-z0-9_-]{0,200}\d)[A-Za-z0-9_-]{16,400}
      | (?:gh[pousr]|github_pat|hf|npm|gsk|sft)_[A-Za-z0-9_-]{20,400}
      | (?:glpat|xox[abeprs]|xai|pypi)-[A-Za-z0-9_-]{16,400}
      | (?:AKIA|ASIA)[A-Z0-9]{16}
      | AIza[A-Za-z0-9_-]{30,60}
      | eyJ[A-Za-z0-9_-]{8,2000}+\.[A-Za-z0-9_-]{8,8000}+\.[A-Za-z0-9_-]{8,2000}
    )""",
    re.VERBOSE,
)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----(?:[A-Za-z0-9+/=\s]|\\[nr])*+(?:-----END [A-Z ]{0,30}KEY-----)?"
)
_IN_URL = re.compile(r"(://[^\s:/@\"\\]{0,100}+:)[^\s/@\"\\]{1,200}+(?=@)")
# A value counts only if it holds a digit or a symbol: "the password is required" is prose.
_NAMED = re.compile(
    r"""(?ix)
    ( (?: password | passwd | passphrase | secret | (?:api|access|secret|private)[ _-]?key
        | (?<!max_)token | 密码 | 密钥 | 口令 )
      \\?["']?[ ]{0,2} (?: [:=：] | [ ]is[ ] | 是 ) [ ]{0,2}\\?["']?
    | \bbearer[ ] )
    (?= [A-Za-z_./-]{0,200}+ [0-9!@#$%^&*+] ) [A-Za-z0-9!@#$%^&*+_./=~-]{6,400}
    """
)


def mask(text: str) -> str:
    text = _TOKENS.sub(MASK, _PRIVATE_KEY.sub(MASK, text))
    return _NAMED.sub(rf"\1{MASK}", _IN_URL.sub(rf"\1{MASK}", text))
