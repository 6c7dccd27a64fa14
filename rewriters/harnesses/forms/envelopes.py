"""The tags in which Cline and its forks wrap what the user types.

A file, a command or a web page can print the same tags. So an envelope is opened only at the very start of a text
that the client began, and it ends at its first closing tag, since mentioned files follow it.
"""

import re

from rewriters.values import mapping, parsed, string

# What Cline, Roo Code and Kilo Code write ahead of an envelope.
_LEAD_IN = r"""(?:
    The\ user\ (?:(?:denied|approved)\ this\ operation\ and\ |also\ )?provided\ the\ following\ [^\n<]{1,60}:
  | The\ user\ has\ provided\ feedback\ on\ the\ results\.[^\n<]{0,120}
  | The\ user\ (?:did\ not\ submit\ the\ bug,\ and\ )?provided\ feedback\ [^\n<]{1,60}:
  | You\ seem\ to\ be\ having\ trouble\ proceeding\.[^\n<]{0,100}
  | New\ instructions\ for\ task\ continuation:
  | New\ message\ to\ respond\ to\ with\ plan_mode_respond\ [^\n]{0,100}:
)"""
_STATUS = r"""(?:
    Done | \[The\ user\ has\ switched\ to\ ACT\ MODE[^\n\]]{0,80}\]
  | User\ denied\ the\ tool\ execution | The\ user\ denied\ this\ edit\.[^\n<.]{0,100}\.
)"""
_TAG = r"<(task|feedback|answer|user_message)>"
_ENVELOPE = re.compile(rf"\s*+(?:{_STATUS}\s*+)?(?:{_LEAD_IN}\s*+)?{_TAG}", re.VERBOSE)
_JSON_OPENING = r'\{"status":"(?:denied|approved|guidance)","feedback":"'
_JSON_ENVELOPE = re.compile(_JSON_OPENING + r'(?:[^"\\]++|\\.)*+"\}')
DETAILS = "<environment_details>"
"""It starts the client's own notes, which end each message."""
# A fork may word its lead-in otherwise, or have none and join the envelope to a result, ahead of the notes.
_ANNOUNCED = re.compile(
    rf"""{_LEAD_IN}(?:\s|\\n)*+{_TAG} | {_JSON_OPENING}
      | [Uu]ser\ [^\n<]{{0,160}}+\n\s*+<(?:feedback|user_message)>\n | \n</user_message>\s*+{DETAILS}""",
    re.VERBOSE,
)
_LEADING = re.compile(r"(?:\[[^\n]{1,1000}\] Result:)?\s*+<(?:feedback|answer|user_message)>\n")
_MENTION = re.compile(
    r"\n\n<(?:(?:file|folder|url)_content |git_commit |(?:git_working_state|terminal_output|workspace_diagnostics)>)"
)
_ANY_TAG = re.compile(_TAG)
# A slash command puts its instructions, which may be a file's, ahead of the whole text.
_EXPANSION = re.compile(r"<(explicit_instructions|mcp_prompt)[ >]")


def without_expansion(text: str) -> str:
    """Where the instructions end twice, one end is not the client's, and the text stays closed."""
    if not (opening := _EXPANSION.match(text)):
        return text
    _, *after = text.split(f"</{opening[1]}>", 2)
    return after[0].lstrip() if len(after) == 1 else text


def opened(text: str) -> str | None:
    """The words in the envelope that the text starts with, if it starts with one."""
    if found := _JSON_ENVELOPE.match(text):
        return string(mapping(parsed(found[0])).get("feedback"))
    if not (opening := _ENVELOPE.match(text)):
        return None
    # The client ends an envelope on a line of its own, so the user may name the tag within a line.
    closing = "\n" * text.startswith("\n", opening.end()) + f"</{opening[1]}>"
    end = text.find(closing, opening.end())
    return text[opening.end() : end].strip() if end >= 0 else None


def announces(text: str) -> bool:
    """Whether the client's words for handing over the user's stand anywhere in the text."""
    return ("feedback" in text or "<user_message>" in text) and bool(_ANNOUNCED.search(text))


def may_hold_words(text: str) -> bool:
    """Whether the result of a call that no profile knows looks like the user's reply."""
    return bool(_LEADING.match(text)) or announces(text)


def without_mentions(text: str) -> str:
    """What the user mentions with @ follows their words, and may close any tag."""
    return _MENTION.split(text, maxsplit=1)[0]


def has_tag(text: str) -> bool:
    return bool(_ANY_TAG.search(text))
