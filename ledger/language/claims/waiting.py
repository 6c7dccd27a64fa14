"""Tell a reply that needs the user's answer from one that only closes politely."""

import re

from ledger.language.claims.features import own_prose
from ledger.language.phrases import phrases

_EDGE = 400
_SENTENCE = re.compile(r"(?<=[.!?])\s+|(?<=[。！？\n])")
_ASKS = re.compile(r"[?？]\W{0,3}(?:\(.{1,12}\))?$|[吗呢]\W?$|ですか。|ますか。")
_COURTESY = phrases(
    r"""
    (?:anything|something|what) (?:else|more|further)|any (?:other |more |further )?questions|how can i help
    (?:does|did) (?:that|this) help|make sense|algo más|autre chose|sonst noch|noch etwas|mais alguma
    что-то ещё
    """,
    "还有(?:什么|其他|别的|啥)|还需要(?:什么|其他|别的)|有什么可以帮|他に|ほかに",
)
_OFFER = phrases("want me to|would you like|do you want|shall i|should i also", "要不要我|需要我|要我")
_EXTRA = phrases("also|too|as well|summary", "顺便|另外|也")
_WONDERS = phrases("^(?:why|what does|what happened|what went|is it)", "为什么|为啥|怎么回事")
_GOES_ON = phrases("i'll|i will|i'm|let me|retrying|because|yes", "因为|我[换来再先]")
_REQUEST = phrases(
    r"""
    please (?:confirm|choose|pick|select|provide|send|share|paste|tell|specify|clarify|approve|advise)
    please (?:sign|upload|reply|decide|log in|grant)
    (?:let me know|tell me) (?:which|whether|what|how|who|where)
    (?:let me know|tell me) (?:when|once|the|your)|(?:waiting|wait|standing by) (?:for|on) (?:you|your)
    awaiting your|needs? (?:your|you to|a decision)|needs .{1,40}from you\w?
    need .{1,60}(?:from you|before i can|to (?:continue|proceed))|your call
    (?:until|as soon as|once) (?:you (?!\w{0,12}(?:restart|merge|deploy))|i hear)\w{0,12}|say the word
    go-ahead|up to you|^(?:pick|choose|reply|confirm)|necesito que|por favor confirma|bitte bestätig\w{1,6}
    merci de confirmer|veuillez|подтвердите|уточните
    """,
    """
    请[你您先]{0,2}(?:确认|提供|选择|告诉|告知|回复|登录|决定|把|发)|麻烦[你您把]
    需要[你您][^。]{0,10}(?:提供|确认|决定|授权|选)|[你您]确认后|等[你您]|[你您]选哪|回复.{1,10}我就
    教えてください
    """,
)


def waits_for_user(reply: str) -> bool:
    """Whether the reply asks the user something that it needs answered."""
    sentences = [part for part in map(str.strip, _SENTENCE.split(own_prose(reply, _EDGE)[-_EDGE:])) if part]
    for number, sentence in enumerate(sentences):
        if _COURTESY.search(sentence):
            continue
        if _ASKS.search(sentence):
            optional = _OFFER.search(sentence) and _EXTRA.search(sentence) and " or " not in sentence
            if not optional and not _answers_itself(sentence, sentences[number + 1 :]):
                return True
        elif _REQUEST.search(sentence) and not re.search(r"\bif you\b|如[需有果]", sentence):
            return True
    return False


def _answers_itself(question: str, rest: list[str]) -> bool:
    addressed = re.search(r"\b(?:you|your|i|we)\b|[你您]", question)
    return not addressed and bool(_WONDERS.search(question) and _GOES_ON.search(" ".join(rest)))
