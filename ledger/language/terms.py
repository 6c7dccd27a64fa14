"""The content words of a text, for telling whether two texts are about the same thing."""

import re
import unicodedata

from ledger.caching import memoised

# Kana and Han: scripts that put no space between words.
UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
LONGEST_WORD = 64

STOP_WORDS = frozenset(
    re.findall(
        r"\S+",
        """
        a about above after again all also always am an and any anything are aren't as at be because been
        before being below between both but by can can't cannot could couldn't did didn't do does doesn't
        doing don't dont during each either else ever every everything for from had has hasn't have haven't
        having he her here hers him his how i if in into is isn't it its itself just let may me might mine
        more most much must mustn't my myself neither never no nor not nothing now of off ok okay on
        once only onto or
        other our ours out over own per please really same shall she should shouldn't so some something still
        such than thank thanks that the their theirs them then there these they this those though through to
        too under until up upon us very via was wasn't we were weren't what when whenever where whether which
        while who whom whose why will with within without won't would wouldn't yes yet you your yours yourself
        el la los las un una unos de del al en es que y con por para se su sus lo mi ya ahora como
        le les à des du une et est dans pour pas ne au aux ce cette sur je tu vous nous il qui
        der die das den dem ein eine einen und ist nicht mit von zu im auf für ich sie wir bitte nur jetzt
        os um uma da dos na em não com di che non
        и в не на с что по это как к для из
        """,
    )
)
_STOP_RUNS = re.compile(
    "我们|你们|他们|咱们|这个|那个|这些|那些|一个|一下|一些|可以|不要|不能|不用|必须|需要|应该|已经|现在|所有|任何"
    "|因为|所以|但是|如果|然后|还是|或者|而且|以及|什么|怎么|帮我|麻烦|谢谢|[的了吗呢吧啊呀哦嘛我你您他她它这那是在和与或把被就都也很请不]"
    "|[\u3040-\u309f]+"
)
_TOKEN = re.compile(rf"([{UNSPACED}]+)|(\d+(?:[.,]\d+)*)|([^\W_{UNSPACED}]+(?:'[a-z]{{1,2}}\b)?)")
_VERB_FORM = re.compile(r"(.*[aeiouy].*?)(?:(?<!e)ed|ing)")
# One short syllable, where a final "e" makes another word: "car" and "care", "plan" and "plane".
_SHORT = re.compile(r"[^aeiou]*[aeiou][^aeiouwxy]")


def terms(text: str) -> frozenset[str]:
    """Stemmed words without stop words, numbers without commas, and pairs of Chinese characters."""
    found: set[str] = set()
    for run, number, word in _TOKEN.findall(fold(text).lower()):
        if run:
            for part in _STOP_RUNS.split(run):
                found.update(pairs(part))
        elif number:
            found.add(number.replace(",", ""))
        elif 1 < len(word) <= LONGEST_WORD and not is_stop_word(word):
            found.add(stem(word))
    return frozenset(found)


def fold(text: str) -> str:
    """Give full-width forms and curly apostrophes their plain spelling."""
    return unicodedata.normalize("NFKC", text).replace("’", "'")


def pairs(run: str) -> list[str]:
    """Each two neighbouring characters; a character that stands alone is its own term."""
    return [run] if len(run) == 1 else [run[i : i + 2] for i in range(len(run) - 1)]


def is_stop_word(word: str) -> bool:
    return word in STOP_WORDS or word.partition("'")[0] in STOP_WORDS


@memoised(1 << 20, weight=2)
def stem(word: str) -> str:
    """Give the forms of a lower-case English word one spelling, which need not be a word."""
    word = word.partition("'")[0]
    if len(word) > LONGEST_WORD:
        return word
    if len(word) > 4 and word.endswith(("ies", "ied")):
        return word[:-3] + "y"
    if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "sis")):
        word = word[:-1]
    if word != "evening" and (form := _VERB_FORM.fullmatch(word)):
        word = form[1]
        if _SHORT.fullmatch(word):
            return word + "e"
        if len(word) > 3 and word[-1] == word[-2] and word[-1] not in "lsf":
            return word[:-1]
    if len(word) > 3 and word.endswith("e") and not _SHORT.fullmatch(word[:-1]):
        return word[:-1]
    return word[:-1] if len(word) > 6 and word.endswith("ll") else word
