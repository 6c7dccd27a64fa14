"""Read from the words of an acceptance entry which commands would prove it."""

import re
import shlex
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ledger.evidence.runners.catalogue import RUNNERS, TASK_RUNNERS
from ledger.evidence.runners.runs import read_run
from ledger.evidence.shell.commands import SCAFFOLDING, parse
from ledger.evidence.stored import Check, CheckKind
from ledger.text import ascii_pattern

MAX_CONDITION = 2000
_MAX_CHECKS = 12


_NICKNAMES = {
    "ruff": "ruff check",
    "clippy": "cargo clippy",
    "playwright": "playwright test",
    "cypress": "cypress run",
    "golangci-lint": "golangci-lint run",
    "black": "black --check",
    "prettier": "prettier --check",
    "ruff format": "ruff format --check",
    "cargo fmt": "cargo fmt --check",
}
_NAMES = "|".join(map(re.escape, sorted({*RUNNERS, *_NICKNAMES}, key=len, reverse=True)))
_EVERYDAY_WORD = (
    r"(?:black|prettier|mocha|cypress|playwright)(?! ?(?:-|,|and |pass|must|test|run|is clean|通过))"
)
_TASK = r"(?:test|lint|build|check|typecheck|type-check|verify|ci|e2e|package)s?(?:[:_-][\w:-]{1,30})?"
_ARGUMENT = r"(?:-[km] \w+|--?[a-z][\w=-]*|[\w.-]*/[\w./:-]*[\w/]|\./\.\.\.|\w+\.(?:py|[jt]sx?|rb)\b)"
_COMMAND = ascii_pattern(
    r"`([^`\n]{1,300})`|(?<![\w./-])((?:"
    rf"(?:{'|'.join(TASK_RUNNERS)}|\./gradlew|\./mvnw) (?:run |clean )?{_TASK}"
    rf"|(?:python3? -m |uv run |npx )?(?!{_EVERYDAY_WORD})(?:{_NAMES})"
    r"|\./[\w/-]{1,80}(?:\.\w{1,4})?"
    rf")(?![\w-]|\.\w)(?: {_ARGUMENT}){{0,8}})"
)
_SLOT = re.compile("\x00([0-9]+)\x00")
_SUBJECTS: dict[CheckKind, re.Pattern[str]] = {
    "types": ascii_pattern(r"\btype[ -]?check(?:s|er|ing)?\b|\btype errors?\b|类型检查|类型错误"),
    "lint": ascii_pattern(r"\blint(?:s|ers?|ing)?\b|静态检查|代码检查"),
    "format": ascii_pattern(r"\bformat(?:ting|ter)? checks?\b|格式检查"),
    "build": ascii_pattern(
        r"\b(?:builds?|compiles?|compilation)\b(?! (?:an?|the|me|my|our|it)\b)|编译|构建(?!一)"
    ),
    "test": ascii_pattern(
        r"\b(?:test suite|test cases?|tests?|specs|suite|test_\w++\.py)\b"
        r"(?! (?:results?|reports?|plan|data|drive))"
        r"|(?:测试用例|测试|单测|用例)(?!报告|结果|环境|数据|方案|计划|人员|一下|用例)"
    ),
}
_SUCCESS = ascii_pattern(
    r"\b(?:pass(?:es|ed|ing)?|green|succe(?:eds?|ss|ssful(?:ly)?)|clean(?:ly)?|happy|ok|works?|runs?|running"
    r"|re-?run|exits?|returns?|errors?|warnings?|issues|fail\w{0,4}|red|br(?:eaks?|oken)|compiles|builds"
    r"|verify|validate"
    r"|(?:must|should|to) (?:build|compile))\b"
    r"|验证|通?过|绿|成功|报错|错误|警告|失败|跑|运行|执行|没问题|返回|退出码|挂"
)
_NOT_ASKED = ascii_pattern(
    r"\b(?:(?:don'?t|do not|never|no need to|not need to|needn'?t) (?:have to |need to |bother )?"
    r"(?:run|worry|care)"
    r"|skip|(?:must|should|to) (?:still )?fail|(?:needn'?t|(?:n't|not) (?:have|need) to) pass|even if"
    r"|fails? (?:first|without|on the old))"
    r"|(?:不用|不要|不必|无需|不需要|别)(?:跑|运行|执行|管|通过)|跳过|(?:必须|应该|先)失败"
)
_BY_PEOPLE = ascii_pattern(
    r"\b(?:manual(?:ly)?|by hand|usability|user|driving|blood|a/b|pen(?:etration)?|qa|load|stress) test"
    r"|\bpass(?:es)? (?:an?|the|my|your) (?:[\w-]+ ){0,3}test\b(?! suite)"
    r"|(?:人工|手动|手工|用户|验收|压力|体能|水平)测试"
)
_BEYOND_A_RUN = ascii_pattern(
    r"\b(?:coverage|ci|github|pipeline|staging|prod(?:uction)?|windows|macos|linux|in a row|times|twice"
    r"|under \d+\w*|within \d+\w*|python ?3|node ?\d+|without (?!any|errors?|warnings?|fail|run)"
    r"|(?:prints|outputs|shows|returns)(?! (?:no|zero|0)\b)|skipp(?:ed|ing)|add|write)\b"
    r"|%|覆盖率|输出|线上|流水线|连续|秒内|分钟内|补充|补上|编写"
)
_TOPIC = ascii_pattern(
    r"\b([a-z][\w-]{1,30}) (?:tests?|specs|suite)\b|(单元|集成|端到端)测试|\b([a-z]\w{1,30}) ?的?测试"
)
_TEST_FILE = ascii_pattern(r"\b(?:test_\w++\.py|\w++(?:\.test|\.spec|_test|_spec)\.\w{2,3})\b")
_TOPIC_NAMES = {"单元": "unit", "集成": "integration", "端到端": "e2e", "end-to-end": "e2e", "browser": "e2e"}

# What a condition holds back ("Don't open the PR until …") is not part of the condition.
_LEAD_IN = ascii_pattern(
    r"\b(?:until|till|unless|when|once|if|after|provided|as long as|make sure|ensure|so that|means)\b"
    r"|(?:criteria|criterion|done|acceptance|标准|条件) ?[:：]"
    r"|直到|除非|只有|确保|保证|[之以]?前(?![端台面提])|(?:标准|条件)是"
)
_TRAILER = ascii_pattern(
    r"(?:\b(?:before|prior to|otherwise|or else)\b|才|否则|不然|再(?!跑|运行|执行)|即可|就算|方可)"
    r"[^,，;；。\n\x00]*+"
)
_OBLIGATION = ascii_pattern(r"\b(?:must|should|needs?|ha(?:s|ve) to)\b|必须|需要")
_JOINTS = ascii_pattern(
    r"[,，;；。、\n&+]|\.(?: |$)|\b(?:and|but|plus|as well as|then)\b|并且|而且|以及|同时|[且并和与及]"
)
_FILLER = ascii_pattern(
    r"\b(?:a|an|the|all|both|every|each|full|whole|entire|existing|current|new|our|my|your|its|of|in|with|no"
    r"|zero|any|is|are|be|s|re|t|it|this|that|they|them|you|we|i|me|must|should|need|needs|to|have|has|also"
    r"|still|again|too|only|please|make|sure|get|keep|stay|not|don|do|done|finish|finished|complete|stop|call"
    r"|consider|count|counts|say|tell|report|back|task|work|job|test|so|or|ok|okay|oh|remember|always|failing"
    r"|whatever|happens|exceptions?|excuses|matter|what|seriously|really|please|thanks|otherwise|end|at|by|way"
    r"|first|one|more|thing|last|finally|important|note|let|know|run|those|these|other|can|commit|merge)\b"
    r"|全部|所有|必须|需要|一定|完成|任务|结束|最后|另外|还有|记住|注意|告诉我|提交"
    r"|[改做写修]?完|[以之]后|一[下遍次]|[都要也请了的算先还全得能不行有没把]|[^\w\u4e00-\u9fff]"
)


def checks_for(condition: str) -> tuple[Check, ...]:
    """The checks that a condition names; none if no command proves any of it."""
    commands: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        commands.append(found[1] or found[2])
        return f"\x00{len(commands) - 1}\x00"

    text = condition[:MAX_CONDITION].replace("\x00", " ").replace("’", "'")
    text = _COMMAND.sub(set_aside, re.sub(r"(?i)\bmake (?=tests? (?:pass|green)|tests\b)", "get ", text))
    asks_for_success = bool(_SUCCESS.search(text))
    checks: list[Check] = []
    partial = len(condition) > MAX_CONDITION
    for clause in _clauses(text):
        if _NOT_ASKED.search(clause):
            partial |= "fail" in clause.lower() or "失败" in clause
            continue
        found = list(_checks_in(clause, commands))
        rest = _SLOT.sub(" ", clause) if found else clause
        for subject in _SUBJECTS.values() if found else ():
            rest = subject.sub(" ", rest)
        # In "lint and the tests pass", the first subject borrows the verb of the second.
        borrows = (asks_for_success or any(c.command for c in found)) and _is_filler(
            _TOPIC.sub(" ", clause) if _TOPIC.search(clause) else rest
        )
        if found and not _BY_PEOPLE.search(clause) and (_SUCCESS.search(clause) or borrows):
            checks += found
            partial |= bool(_BEYOND_A_RUN.search(clause))
        else:
            partial |= not _is_filler(_SUCCESS.sub(" ", clause))
    unique = list(dict.fromkeys(checks))
    # "The tests pass (`make test`)" names one check twice.
    named = {check.kind for check in unique if check.command}
    unique = [check for check in unique if check.command or check.topic or check.kind not in named]
    return tuple(
        replace(check, partial=partial or len(unique) > _MAX_CHECKS) for check in unique[:_MAX_CHECKS]
    )


def describe(checks: Sequence[Check]) -> str:
    """What to run, in words for the model."""
    names = [check.command or _in_words(check) for check in checks]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _in_words(check: Check) -> str:
    if check.kind == "test":
        return f"the {check.topic} tests" if check.topic else "the whole test suite"
    return {"lint": "the linter", "types": "the type checker", "format": "the format check"}.get(
        check.kind, "the build"
    )


def _is_filler(text: str) -> bool:
    return not _FILLER.sub("", text)


def _names_a_check(text: str) -> bool:
    return "\x00" in text or any(subject.search(text) for subject in _SUBJECTS.values())


def _clauses(text: str) -> list[str]:
    text = _TRAILER.sub(lambda found: found[0] if _names_a_check(found[0]) else " ", text)
    if lead_in := _LEAD_IN.search(text):
        before = text[: lead_in.start()]
        demands = _OBLIGATION.search(before) and _JOINTS.search(before)
        if not _names_a_check(before) and not demands and not before.lower().endswith("even "):
            text = text[lead_in.end() :]
    clauses = _JOINTS.split(text)
    return [
        clause if "even if" in clause else _LEAD_IN.sub(" ", clause) for clause in clauses if clause.strip()
    ]


def _checks_in(clause: str, commands: Sequence[str]) -> Iterator[Check]:
    named = [check for slot in _SLOT.findall(clause) for check in _named(commands[int(slot)], clause)]
    yield from named
    for kind, subject in _SUBJECTS.items():
        if subject.search(clause) and not any(check.kind in (kind, "other") for check in named):
            yield Check(kind, topic=_topic(clause) if kind == "test" else "")


def _topic(clause: str) -> str:
    if file := _TEST_FILE.search(clause):
        return file[0].lower()
    found = _TOPIC.search(clause)
    word = "".join(found.groups("")).lower() if found else ""
    return "" if _is_filler(word) else _TOPIC_NAMES.get(word, word)


def _named(text: str, clause: str) -> Iterator[Check]:
    text = _NICKNAMES.get(text.lower(), text.lower() if text.lower() in RUNNERS else text).strip()
    commands = [command for command in parse(text) if command.program not in SCAFFOLDING]
    for command in commands:
        words = text if len(commands) == 1 else shlex.join(command.argv)
        if run := read_run(command):
            yield Check("test" if "test" in run.kinds else min(run.kinds), words)
        elif _looks_runnable(text, command.argv) and _EXIT_IS_ALL.search(clause):
            yield Check("other", words)


_EXIT_IS_ALL = ascii_pattern(
    r"\b(?:pass|succe|green|exit|verify|run|works|without errors|returns (?:0|zero))|通过|成功|跑|退出码|报错"
)


# These succeed whatever they find.
_REPORTERS = frozenset({"git", "gh", "ls", "find", "curl", "kubectl"})


def _looks_runnable(text: str, argv: Sequence[str]) -> bool:
    """Backticks also hold the names of files, functions and tests."""
    if argv[0] in _REPORTERS and not any(word.startswith(("-f", "--fail", "--exit-code")) for word in argv):
        return False
    return "(" not in text and (len(argv) > 1 or text.startswith("./") or text.endswith(".sh"))
