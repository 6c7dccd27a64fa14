"""The user's answers in a question tool's result, as opencode and Claude Code spell them."""

import re

_BETWEEN = '"="'
_ANSWER_ENDS = re.compile(r'"(?:, "|\. [A-Z]| selected preview:| (?:user )?notes:|\.?\s*$)')


def quoted_answers(text: str) -> tuple[str, str]:
    """The questions and the answers in `"question"="answer", "question"="answer". Closing words`."""
    questions, answers = [], []
    first, *rest = text.split(_BETWEEN)
    question = first.partition('"')[2]
    for chunk in rest:
        end = _ANSWER_ENDS.search(chunk)
        if end and (answer := chunk[: end.start()]) != "Unanswered":
            questions.append(question)
            answers.append(answer)
        question = chunk.rpartition(', "')[2]
    return "\n".join(questions), "\n".join(answers)
