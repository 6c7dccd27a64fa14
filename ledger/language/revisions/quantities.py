"""Amounts, dates and times in a clause, read alike in English and Chinese."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_UNITS = {
    spelling: row.split()[0]
    for row in """
        money 元 块钱 块 美元 美金 欧元 日元 英镑 円 yuan rmb cny usd eur gbp dollar dollars buck bucks
        money euro euros 원
        money pound pounds quid yen € dólares reais
        words word 字 个字 词 个词 palabras wörter wörtern mots palavras 文字
        characters character char chars column columns cols 字符 个字符 列 zeichen
        lines line 行
        pages page 页 páginas seiten ページ 페이지
        slides slide 张
        sentences sentence 句 句话
        paragraphs paragraph 段
        people person guest guests attendees adults 人 个人 位 personas personen personnes
        percent % prozent
        seconds second sec secs s ms milliseconds 秒 毫秒 秒钟
        minutes minute min mins hour hours hr hrs h 分钟 小时 个小时 minutos minuten
        days day week weeks night nights 天 晚 周 días tage jours
        months month 个月
        years year 年
        distance km kilometres kilometers mile miles metres meters 公里 千米 米
        bytes kb mb gb tb kib mib gib
        times time retries retry attempts tries 次 遍
        spaces space 个空格 空格
        stars star 星 星级
        pt px 号
    """.strip().splitlines()
    for spelling in row.split()
}
_SPELLED = dict(
    zip(
        re.findall(r"\w+", "one two three four five six seven eight nine ten eleven twelve"),
        range(1, 13),
        strict=True,
    )
) | {"half an": 0.5, "fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60}
_DIGITS = dict(zip("零一二三四五六七八九", range(10), strict=True)) | {"两": 2}
_SCALES = {
    "十": 10,
    "百": 100,
    "千": 1000,
    "万": 10_000,
    "만": 10_000,
    "k": 1000,
    "w": 10_000,
    "grand": 1000,
    "million": 10**6,
}
_HAN = "零一二两三四五六七八九十百千万"
_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|march|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?)"
)
_UNIT = "|".join(
    re.escape(unit) + ("(?![a-z])" if unit[-1].isascii() and unit[-1].isalpha() else "")
    for unit in sorted(_UNITS, key=len, reverse=True)
)
_QUANTITY = re.compile(
    rf"(?P<date>\b{_MONTH} \d\d?(?:st|nd|rd|th)?\b|\b\d\d?(?:st|nd|rd|th)? (?:of )?{_MONTH}\b"
    r"|\d{4}-\d\d-\d\d"
    rf"|\bthe \d\d?(?:st|nd|rd|th)\b|(?:[\d{_HAN}]{{1,2}} ?月 ?)[\d{_HAN}]{{1,3}} ?[日号]|\d\d? ?[日号])"
    rf"|(?P<clock>\b\d\d?(?::\d\d)? ?[ap]\.?m\b|(?<!\d)\d\d?:\d\d|\bnoon\b|\bmidnight\b|\b\d\d? uhr\b"
    rf"|(?:上午|下午|早上|晚上|中午)? ?(?!一点)[\d{_HAN}]{{1,2}} ?点半?)"
    rf"|(?P<sign>[$€£¥] ?)?(?:(?<![a-z\d_./-])v?(?P<digits>\d{{1,12}}(?:[.,]\d{{1,6}}){{0,4}})(?![\d_])"
    rf" ?(?P<scale>[千万만]|(?:k|w|grand|million)(?![a-z]))?|\b(?P<spelled>{'|'.join(_SPELLED)})\b"
    rf"|(?<![周期第])(?P<han>[{_HAN}]{{1,8}}))[ -]?(?P<unit>{_UNIT})?"
)


class Quantity(NamedTuple):
    start: int
    end: int
    measure: str
    value: str
    size: float = 0

    @property
    def field(self) -> str:
        """What links it loosely to other words: 2020 to "the date limit", and 6pm to "home by 6"."""
        if self.measure == "years" or (self.measure == "number" and 1950 <= self.size <= 2050):
            return "year"
        hour = re.search(rf"\d+|[{_HAN}]+", self.value)
        return f"#{hour[0]}" if hour and self.measure in ("clock", "number") else ""


def quantities(text: str) -> Iterator[Quantity]:
    """The quantities in folded, lower-case text. One with no unit has the measure "number"."""
    for found in _QUANTITY.finditer(text):
        if found["date"] or found["clock"]:
            yield Quantity(*found.span(), "date" if found["date"] else "clock", found[0].replace(" ", ""))
            continue
        measure = "money" if found["sign"] else _UNITS.get(found["unit"], "number")
        if han := found["han"]:
            # These characters also spell ordinary words: 一律, 统一, 千万, 十分.
            if han in ("一", "千万", "万一") or (
                len(han) == 1 and measure == "number" and text[found.end() :][:1] != "个"
            ):
                continue
            size = float(_han_number(han))
        elif found["spelled"]:
            if found["spelled"] == "one" and measure in ("number", "times"):
                continue
            size = _SPELLED[found["spelled"]]
        else:
            digits = re.sub(r"[.,](?=\d{3}(?!\d))", "", found["digits"]).replace(",", ".")
            if digits.count(".") > 1 or ("." in digits and measure == "number" and not found["scale"]):
                yield Quantity(*found.span(), "number", digits)
                continue
            size = float(digits) * _SCALES.get(found["scale"], 1)
        yield Quantity(*found.span(), measure, f"{size:.12g}", size)


def _han_number(text: str) -> int:
    total = digit = 0
    scale = 10
    for character in text:
        if character in _DIGITS:
            digit = _DIGITS[character]
            scale = 10 if character == "零" else scale
            continue
        scale = _SCALES[character]
        total = (total + digit or 1) * scale if character == "万" else total + (digit or 1) * scale
        digit = 0
    return total + digit * scale // 10  # 一万二 is 12,000
