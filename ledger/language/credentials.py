"""Finds what looks like a credential in a text.

A pattern finds a place where one may stand, and a test then looks at the value. The surer the place, the less the
value must show: anything after `mysql -p` will do, but after `key =` only what no person would have made up.
Every repeat is bounded or cannot backtrack, so the time is linear. docs/measurements.md has the measured errors.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache

# The long patterns are compiled on first use, or they would take a seventh of a quick command's time.
_compiled = cache(re.compile)

_TELLING = 120
"""So much of a value is enough to judge it by."""
_LONGEST_NAME = 30
_LOOSELY = re.VERBOSE | re.IGNORECASE
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SPEAKABLE = re.compile(r"(?i)(?=.*[aeiouy])(?!.*[^aeiouy]{5})(?!.*q[^ul]).{3,18}")
_RUN = re.compile(r"[A-Za-z0-9]+")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_STAND_IN = r"""(?x) \$[{(] | \$[A-Z_][A-Z0-9_]*$ | \$[a-z_][A-Za-z_]*$ | \$\d$ | \$env: | [<\[{(] | \#\{ | %[\w()]+%?$
    | (?i: your(?:[_ -]|pass|api|key|secret|token) | .*(?:xxxx|\*\*\*|\.\.\.|[_-]here$|placeholder|redacted) )
    | (?:pass(?:word)?|token|\W*)$"""
_CODE = r"""(?x) [&*!@$]? [A-Za-z_]\w*+ (?: (?:\??\.|->|::) [A-Za-z_]\w*+ )*+ (?: !?[(\[] | <[A-Za-z] )
    | [&*!@$]? [A-Za-z_][\w-]*+ (?: (?:\??\.|->|::) [A-Za-z_]\w*+ )++ !?$
    | [A-Z][A-Z0-9]*+ (?:_[A-Z0-9]++)++ $
    | (?i: (?=\w*_) \w*(?:pass|pwd|secret|key|token|hash)(?:word)?(?:\d?$|_\D) )
    | \w+(?:Key|Token|Hash|Str|Bytes|Types?)$ | [a-z]\w*(?:Password|Pass|Pwd|Secret)$ | (?:token|key)\d$
    | (?:~|\.\.?)?/[\w.-]++/ | \.\.?/ | [\w./-]+\.[a-z]{2,4}$ | [\w.+-]++@[\w.-]+\.[a-z]{2,8}$
    | \w+:// | arn: | -{1,2}[a-z]"""
# Types, algorithms and what else is said about a password or a key, and is none.
_ABOUT = r"""(?ix) (?: required | optional | missing | hashed | encrypted | (?:in)?correct | (?:in)?valid | undefined
    | unknown | blank | empty | false | wrong | hidden | plain(?:-?text)? | clear-?text | string | boolean | number
    | varchar | (?:b|s)crypt | (?:argon2|sha|md|pbkdf|base|utf|aes|rsa|hs|rs|es|erc|oauth)-?\d{0,4}(?:id|url)?
    | (?:big)?(?:u?int|float)\d{1,2}(?:array)?
    | \d{1,3}-[a-z]+ | (?:my|the|new|old|user|db)?_?(?:pass(?:word|wd|phrase)?|pwd|token|(?:api_?)?key)s? )[!?]*"""
_DESCRIPTION = r"""(?ix) (?: [a-z-]+(?:ed|ing|[ai]ble|ly|ive|[oa]ry|al|[ea]nt|ful|less|ous|tion|ic|where)
    | (?:un|non-|too-)[a-z]+
    | (?:long|short|weak|strong)(?:er)? | (?:in)?secure | always | already | before | enough | broken | chosen | written
    | stolen | forgotten | private | simple | complex | random | default | theirs | (?-i:secret) )!?"""


def is_random(value: str) -> bool:
    """Whether a machine made it up. A name consists of words that can be spoken, and of short numbers."""
    runs = _RUN.findall(value)
    if len(joined := "".join(runs)) >= 20 and len(joined) < 3 * len(_PIECE.findall(value)):
        return True
    return bool(_UUID.search(value)) or any(_is_noise(run) for run in runs if len(run) >= 8)


def _is_noise(run: str) -> bool:
    pieces = _PIECE.findall(run)
    if len(run) < 16 and (not pieces or run.isalpha()):
        return len(run) > 9 and not pieces
    if len(re.findall(r"\d[A-Za-z]", run)) >= 3:
        return True
    spoken = sum(len(piece) for piece in pieces if _SPEAKABLE.fullmatch(piece))
    return spoken <= 0.7 * sum(map(len, pieces)) or len(run) < 3.5 * len(pieces)


def _is_issued(value: str) -> bool:
    """After a vendor's prefix, which names such as `npm_config_cache` share."""
    if re.search(r"(?i)^\D*xxxx\D*$", value):
        return False
    return is_random(value) or any(len(run) >= 16 and re.search(r"\d\D", run) for run in _RUN.findall(value))


def _is_given(value: str) -> bool:
    """Anything but a variable or a blank to fill in."""
    return not _compiled(_STAND_IN).match(value)


def _is_literal(value: str) -> bool:
    return _is_given(value) and not _compiled(_ABOUT).fullmatch(value) and not _is_code(value)


def _is_word_password(value: str) -> bool:
    return _is_literal(value) and not _compiled(_DESCRIPTION).fullmatch(value)


def _is_assigned(value: str) -> bool:
    """In a shell's `NAME=value`, a bare word is no variable."""
    is_word = value.replace("_", "").isalnum() and not value.isupper()
    return _is_given(value) and not _compiled(_ABOUT).fullmatch(value) and (is_word or not _is_code(value))


def _is_code(value: str) -> bool:
    # Some keys have dots or slashes, and so read as a path.
    long_runs = (run for run in _RUN.findall(value) if len(run) >= 20 and not run.isalpha())
    return bool(_compiled(_CODE).match(value)) and not any(map(_is_noise, long_runs))


def _is_password(value: str) -> bool:
    """Where a word or a name could also stand, it needs a digit or a symbol."""
    marked = re.search(r"[\d@#$%^&*+]|[!?].", value)
    return (bool(marked) and len(value) >= 5 and _is_literal(value)) or _is_key(value)


def _is_key(value: str) -> bool:
    if len(value) < 10 or value.isdigit():
        return False
    return _is_given(value) and not _is_code(value) and is_random(value)


def _is_named_key(value: str) -> bool:
    """A token may also be a word in a parser, or a count."""
    mixed = re.search(r"[A-Za-z]\d\d|\d[A-Za-z]|[A-Za-z]\d$|[_-]\d{5}|\w[@#$%^&*+!]\w", value)
    return (bool(mixed) and len(value) >= 6 and _is_literal(value)) or _is_key(value)


def _is_quoted_password(value: str) -> bool:
    if " " in value:  # a passphrase, unless it is a label or a message
        return _is_given(value) and not re.search(r"(?i)pass|\b(?:is|be|must|not|at)\b|^\W|\W$", value)
    # In quotes, dots and underscores are no sign of code.
    return _is_literal(value) or (not value.isupper() and _is_password(re.sub("[._]", "-", value)))


# In JSON text a quote has backslashes before it, and the `n` of an escaped line break is no letter.
_QUOTE = r"""\\{0,3}["'`“”‘’]"""
_START = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt]))"
# A value stops before the next field of a query or a connection string, and before a sentence's own punctuation.
_NEXT_FIELD = r"[&;,][\w ]{1,30}=|</|(?:password|secret|token|key|auth)[:=][a-z]"
_VALUE = rf"((?:(?!{_NEXT_FIELD})[!#-&(-\[\]-_a-~À-ɏ]){{1,400}}(?<![.,;:)\]}}>|]))"
_QUOTED = rf"""{_QUOTE}([^"'`“”‘’\\\n]{{4,400}}+)(?={_QUOTE})"""
_IS = r"(?:是|为|為|：|\\u662f|\\u4e3a|\\uff1a)"
_SET = (
    rf"(?:{_QUOTE})?\]?(?::?[ ]str(?:ing)?|\*\*)?[ \t]{{0,20}}+"
    rf"(?:[=!]==?|[:?.]{{0,3}}=>?|:(?!\?)(?:\*\*|[ ]?\r?\n[ \t]{{0,20}}+(?:-[ ])?)?|{_IS}[:：]?)[ \t]{{0,20}}+"
)
_SAID = (
    r"(?:[ ](?:for|of|to|on|in|at)(?:[ ][^\s,;]{0,40}[^\s,;.:]){1,5}?)?"
    r"(?:[ ](?:is|was|will[ ]be|should[ ]be)(?:[ ](?:now|still|just))?:?|[ ](?:(?:is[ ])?(?:set|changed)[ ])?to|:)[ ]"
)
_PASSWORD = (
    r"(?:pass(?:word|wd|phrase|code|wort)|(?<![a-z])(?:(?:(?<=[_.])|(?<=--))pass|pwd?)"
    r"|contraseña|mot[ ]de[ ]passe|пароль|パスワード|密[码碼]|口令|\\u5bc6\\u7801|\\u53e3\\u4ee4)"
)
_SECRET = (
    r"(?:secret|(?<!max_)token|(?:api|access|account|secret|private|license|master|signing|encryption)[ _-]?key"
    r"|密钥|令牌|\\u5bc6\\u94a5)"
)
_NOT_SECRET = "".join(
    rf"(?<!{kind})(?<!{kind}[ _-])"
    for kind in ("primary", "foreign", "public", "pub", "sort", "partition", "cache", "idempotency", "hot")
)
_ANY_KEY = (
    rf"(?:{_PASSWORD}|{_SECRET}|{_NOT_SECRET}key|auth(?:orization)?|cred(?:ential)?s?)"
    r"(?:[_-]?(?:\d{1,3}|value|str(?:ing)?|base|prod|dev|test|live|staging))?"
)
_OPEN = rf"(?:{_QUOTE})?"
_ARGUMENTS = r"(?:[^\n|;&]|(?<=\\)\n){0,300}?"

_VENDORS = rf"""{_START}(
    (?: [sr]k[-_] | pk(?:-|_live_|_test_)
      | (?:gh[pousr]|github_pat|hf|npm|gsk|sft|whsec|do[opr]_v1|shp(?:at|ca|pa|ss)|lin_api|ntn|gl(?:c|sa)|sntry[su]
          |pscale_[a-z]+|rubygems|sbp|sb_secret|lsv2|r8|pcsk|napi|figd|pnu|sgp|api_org|ops)_
      | (?:gl(?:pat|dt|rt|ptt|cbt|ft|oas|soat|agent|imt|ffct)|xox[abeoprs]|xapp|xai|pypi|GOCSPX|pplx|nvapi|csk|tvly
          |PMAK|HRKU|xkeysib|sq0(?:atp|csp)|pul|AGE-SECRET-KEY)-
      | (?:ya29|SG|hv[sb]|dp\.[a-z]{{2}}|xoxe)\.(?:[\w-]{{1,200}}+\.(?=[\w-]{{16}}))?
      | [MNO][\w-]{{23,25}}\.[\w-]{{6}}\.(?=[\w-]{{27}})
      | AIza | LTAI | AKCp | ABSK | EZ[AT]K | ZXlK | EAA[AMC] | dapi(?=[0-9a-f]{{32}}) | ATATT | sha256~
    ) [A-Za-z0-9_-]{{16,2000}}+ )"""
_SURE = rf"""{_START}(
    (?:AKIA|ASIA)[A-Z0-9]{{16}}
  | eyJ[A-Za-z0-9_-]{{8,2000}}+\.[A-Za-z0-9_-]{{8,8000}}+(?:\.[A-Za-z0-9_-]{{8,2000}})?
  | (?:bot)?\d{{8,10}}:AA[\w-]{{33}} | [\w~.]{{3}}\dQ~[\w~.-]{{31,34}} )"""
_PRIVATE_KEY = r"""(-----BEGIN[ ][A-Z0-9 ]{0,30}PRIVATE[ ]KEY(?:[ ]BLOCK)?-----
    (?:(?:Proc-Type|DEK-Info):[ ][A-Z0-9,-]{1,80}|[A-Za-z0-9+/=\s]|\\{1,4}[nr/])*+
    (?:-----END[ ][A-Z0-9 ]{0,40}-----)?)"""
_WEBHOOK = r"""(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks
    |\.webhook\.office\.com/webhookb2)/([A-Za-z0-9/_@-]{20,300})"""
# What comes directly before a password in a command. `-p` and `-u` mean other things to other programs.
_OPTION = rf"""\b(?:
    (?:mysql\w{{0,10}}|mariadb(?:-\w{{1,10}})?|7za?|unrar) (?=[ ]){_ARGUMENTS} [ ]-p
  | (?:curl|https?) (?=[ ]){_ARGUMENTS}
      [ ](?:-[A-Za-z]{{0,4}}[uUa][ ]?|--(?:proxy-)?user[ =]|--auth[ =]) {_OPEN} [^\s:/"'\\<]{{0,100}}+:(?!//)
  | (?:sshpass|(?:docker|podman|az|oc|cf|registry)[ ]login|mongo[a-z]{{0,7}})
      (?=[ ])(?:(?![ ]ssh[ ])[^\n|;&]){{0,200}}? [ ]-p[ ]?(?!\d{{1,5}}:\d)
  | redis-cli (?=[ ]){_ARGUMENTS} [ ]-a[ ]
  | (?:sqlcmd|ipmitool|zip|unzip|mosquitto_[ps]ub) (?=[ ]){_ARGUMENTS} [ ]-P[ ]?
  | ldap[a-z]{{3,6}} (?=[ ]){_ARGUMENTS} [ ]-w[ ]
  | smbclient (?=[ ]){_ARGUMENTS} [ ]-U[ ]?[^\s%]{{1,100}}+%
  | pass(?:in|out)?[ ]pass: )"""
_SQL = (
    r"""(?i:identified[ ](?:with[ ]\w{1,40}[ ])?by|(?:with|encrypted|login)[ ]password)[ ](?=\\{0,3}["'])"""
)
_VARIABLE = (
    r"(?:PASSWORD|PASSWD|PASSPHRASE|_PASS|_PWD|SECRET|API_?KEY|SECRET_?KEY|ACCESS_KEY|_TOKEN|--password)="
)
_LAST_WORD = r"""([a-z][a-z_-]{5,60}+!?)(?=[.,;]?(?:$|\n|\\n|")|[.,;][ ]|[。，]|[ ](?:and|but|so)[ ])"""

_Places = tuple[tuple[str, Callable[[str], bool]], ...]

# Each pattern's last group is the value.
_BY_FORM: _Places = (
    (_PRIVATE_KEY, bool),
    (_SURE, bool),
    (_WEBHOOK, bool),
    (_VENDORS, _is_issued),
    (r"""://[^\s:/@"\\]{0,100}+:(?!\d+[?\#])([^\s/"\\]{1,200})(?=@[\w\[$<{])""", _is_given),
    (rf"(?:{_OPTION}|{_SQL})(?:{_QUOTED}|{_OPEN}(?!-){_VALUE})", _is_given),
    (rf"{_VARIABLE}(?!`){_OPEN}(?=[\w@#$%^&*+!/.-]{{6}}){_VALUE}", _is_assigned),
)
# These are tried only where a name starts, which saves a pass over the text for each.
_NAME = rf"(?i)(?=[abcekl-pstп密口令パ\\])(?:{_PASSWORD}|{_SECRET}|key|auth|cred|bearer)"
_BY_NAME: _Places = (
    (rf"{_PASSWORD}(?:{_SET}|{_SAID}|(?<=password)[ ](?!`)){_QUOTED}", _is_quoted_password),
    (rf"{_PASSWORD}(?:{_SET}|{_SAID}|>(?=\w)){_OPEN}{_VALUE}", _is_password),
    (rf"{_PASSWORD}(?:{_SAID}(?<!to[ ])|{_IS}[ ]?){_LAST_WORD}", _is_word_password),
    (
        rf"(?:password[ ]|(?<=--)(?:pass|token|secret|api-key)[ ]|密码[ ]?|bearer[ ]){_OPEN}{_VALUE}",
        _is_named_key,
    ),
    (rf"{_SECRET}(?:{_SET}|{_SAID}){_OPEN}{_VALUE}", _is_named_key),
    (rf"authorization{_OPEN}:[ ]?{_OPEN}(?:basic|token)[ ]([a-z0-9+/=]{{6,400}})", _is_literal),
    (
        rf"{_ANY_KEY}(?:{_SET}|{_SAID}|>\s{{0,20}}+|{_QUOTE},[ ]?(?={_QUOTE})|(?<!auth)[ ]){_OPEN}{_VALUE}",
        _is_key,
    ),
)


def credentials_in(text: str) -> Iterator[tuple[int, int]]:
    """Where each starts and ends, in no order. They may overlap."""
    for pattern, test in _BY_FORM:
        for found in _compiled(pattern, re.VERBOSE).finditer(text):
            start, end = found.span(found.lastindex or 0)
            if test(text[start:end][:_TELLING]):
                yield start, end
    judged = 0
    for name in _compiled(_NAME).finditer(text):
        for pattern, test in _BY_NAME if name.start() >= judged else ():
            if named := _compiled(pattern, _LOOSELY).match(text, name.start()):
                start, end = named.span(1)
                if test(text[start:end][:_TELLING]):
                    yield start, end
                # A value is not judged again for each name in it, but may end in one: "the key password is".
                judged = max(judged, end - _LONGEST_NAME)
