"""Who wrote a piece of user-role text, judged by its form alone.

A `doubtful` item may be the user's or the client's. The ledger keeps its words, and never as a rule.
"""

import re

from ledger.prompt import Item, item
from rewriters.harnesses.forms.tags import ENVELOPE, is_relayed, without_blocks

_HARNESS_TAG = re.compile(
    r"""(?ix) <( system(?:[-_](?:reminder|message|note|notice|warning))? | ide_\w{1,30}
      | (?:environment|system|extra|additional|user|workspace|repository|runtime|editor|session)
        [-_]?(?:details|context|info|data)
      | current[-_](?:date|time|datetime|state) | (?:tool|function)[-_](?:result|response|output)s?
      | observation | file_contents? | attached_files? | attachments? | (?:folder|url)_content
      | terminal_output | workspace_diagnostics | git_(?:commit|working_state)
      | (?:file|skill)(?=\ name=")
    )(?:\s[^<>]{0,300})?>"""
)
_MEMORY_TAG = re.compile(r"(?i)\s{0,8}<((?:\w{1,20}[-_])?(?:summary|snapshot|memory|memories))>")
_USER_TAG = re.compile(r"(?i)<(task|user_?(?:query|message|request|input)|feedback|answer)>")
_SUMMARY = re.compile(
    r"""(?ix) [\s#*\[(]{0,8} (?:
        <(?:\w{1,20}[-_])?(?:summary|snapshot)> | summary\s{0,2}:
      | (?:this|here)(?:\ is|'s)\ (?:a|the)\ (?:\w{1,20}\ )?(?:summary|recap)
          \ of\ (?:the|our)\ (?:\w{1,20}\ ){0,2}?(?:conversation|chat|session|discussion|work)
      | summary\ of\ (?:\w{1,20}\ ){0,3}?(?:conversation|chat|session|messages|history|work)
      | (?:previous|prior|earlier|conversation|context|session|chat)\ (?:\w{1,20}\ )?summary\b[^\w\n]{0,4}[:\n\])]
      | (?=[^\n]{0,200}\bsummary\b)[^\n]{1,200}:\n\n?<summary>(?=\n)(?s:.*)</summary>\s*+\Z
      | this\ (?:session|conversation)\ is\ being\ continued
      | (?:以下是|这是)?(?:之前|此前|先前|历史)的?(?:对话|会话|聊天)的?(?:摘要|总结) )"""
)
_RESULT = re.compile(
    r"""(?ix) \s{0,8} (?:
        observation\s?: | exit\ ?code:\ ?-?\d{1,3}\ \( | <(?:returncode|stdout|output)> | call\ id:\ \S{1,80}\n
      | (?:tool|function|command|execution|code)[ _](?:result|output|response)s?\b
        (?:\ (?:of|for|from)\ [^\n:]{1,80}|\ ?[(\[][^\n:]{1,80})?:
      | \[[^\n]{1,300}?\]\ result: | \[(?:tool[ _](?:result|output)|error)\]
      | i\ ran\ this\ command:\n
      | \#\ [^\n]{0,60}\b(?:errors\ below|failed\ to)\b[^\n]{0,40}\n
      | error:\n(?=.{0,4000}\bretry\b) )""",
    re.DOTALL,
)
SHELL_ESCAPE = re.compile(r"Ran `.{1,4000}?`\n(?:```|\(no output\))", re.DOTALL)
"""A command that the user ran beside the agent, with its output."""
_NUDGE = re.compile(
    r"(?i)(?:now |please )?(?:proceed|continue) (?:and|with|from|working)[^.,\n]{0,60}(?:plan|task|left off)\.?"
)
_NEW_TASK = "New task:\n"
_TEMPLATED_TASK = "Current Task: "
# The tool with which such an agent ends a task. Only after it can the next one follow.
_FINISHES = "final_answer"
_BEFORE_ANSWER = '"="'
_ANSWER_ENDS = re.compile(r'"(?:, "|\. [A-Z]| selected preview:| (?:user )?notes:|\.?\s*$)')


def read(text: str) -> list[Item]:
    """The pieces of one text, in order."""
    if opening := _MEMORY_TAG.match(text):
        block, closing, rest = text.rpartition(f"</{opening[1]}>")
        if closing:
            # A memory is put ahead of whatever the user types; a summary is often followed by a nudge.
            recalled = "memor" in opening[1].lower()
            after = _typed(rest, doubtful=not recalled) if rest.strip() else []
            return [item("context" if recalled else "summary", block + closing), *after]
    if _SUMMARY.match(text):
        return [item("summary", text)]
    if SHELL_ESCAPE.match(text):
        return [item("context", text)]
    if not _RESULT.match(text):
        return _typed(text)
    output, label, task = text.rpartition(f"\n{_NEW_TASK}")
    if label and task.strip():
        return [item("result", output), item("user", task, tool=_FINISHES)]
    return [item("result", text)]


def _typed(text: str, *, doubtful: bool = False) -> list[Item]:
    typed = without_blocks(without_blocks(text, _HARNESS_TAG), ENVELOPE)
    bare = typed.strip()
    if not bare:
        return [item("context", text)]
    if is_relayed(text) and not _USER_TAG.search(bare):
        return unsure(typed)
    if opening := _USER_TAG.search(bare):
        inner, closing, after = bare[opening.end() :].rpartition(f"</{opening[1]}>")
        around = f"{bare[: opening.start()]}\n{after}".strip()
        # A person may tag a task too, but does not speak of "the user".
        if closing and inner.strip() and (not around or opening[1].lower().startswith("user")):
            return [*unsure(around), item("user", inner, doubtful=doubtful)]
    if bare.startswith(_TEMPLATED_TASK):
        task, _, template = bare.removeprefix(_TEMPLATED_TASK).partition("\n\n")
        return [item("user", task, doubtful=doubtful), *unsure(template)]
    return [item("user", typed.removeprefix(_NEW_TASK), doubtful=doubtful or bool(_NUDGE.fullmatch(bare)))]


def unsure(text: str) -> list[Item]:
    """Text around the user's words that is more likely the client's. It may change without ending a window."""
    return [item("context", text, doubtful=True)] if text.strip() else []


def is_memory(text: str) -> bool:
    return bool(_MEMORY_TAG.match(text))


def is_tagged(text: str) -> bool:
    """Whether the client has marked this text as the user's, which says that its neighbours are not."""
    opening = _USER_TAG.match(text.lstrip())
    return opening is not None and text.rstrip().endswith(f"</{opening[1]}>")


def quoted_answers(text: str) -> tuple[str, str]:
    """The questions and the user's answers in a question tool's result, as opencode and Claude Code spell it.

    The form is `"question"="answer", "question"="answer". Closing words`.
    """
    questions, answers = [], []
    first, *rest = text.split(_BEFORE_ANSWER)
    question = first.partition('"')[2]
    for chunk in rest:
        end = _ANSWER_ENDS.search(chunk)
        if end and (answer := chunk[: end.start()]) != "Unanswered":
            questions.append(question)
            answers.append(answer)
        question = chunk.rpartition(', "')[2]
    return "\n".join(questions), "\n".join(answers)
