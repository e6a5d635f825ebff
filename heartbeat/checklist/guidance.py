"""Tells text that only says how to answer, such as "Keep it brief", from text that asks for a check.

It knows a few usual wordings. All else is a check: that costs calls, but a check taken for guidance is never made.
"""

import re

_SENTENCE_END = re.compile(r"(?<=[.!;])\s+|(?<=[。！；])")
_LEAD_IN = re.compile(r"[\W\d_]*(?:(?:note|important|style|tone|please|always|bitte|请)\W*)*", re.IGNORECASE)
_MANNER = r"(?:brief|short|concise|terse|friendly|polite|calm|direct|simple|factual|formal|plain|clear)(?:ly)?"
_REPLY = r"(?:it|things|(?:\w+ ){0,2}(?:repl(?:y|ies)|answers?|alerts?|messages?|responses?|notifications?|reports?))"
_NOTHING = r"(?:nothing|(?:all|everything)(?: is|'s) (?:fine|ok|okay|well|normal))\b[\w ]{0,40}"
_SAY_TOKEN = r"(?:just )?(?:reply|respond|answer|say|return)(?: with| only| exactly|:)* \W*(?:HEARTBEAT_OK|NO_REPLY)\W*"
_GUIDANCE = re.compile(
    "|".join(
        (
            rf"(?:be|stay|(?:keep|make) {_REPLY}|reply|answer|respond|write) (?:very )?(?:{_MANNER}|to the point)",
            rf"keep {_REPLY} (?:under|to|below) \w+ (?:words|sentences?|lines?|characters)",
            r"(?:reply|answer|respond|write) (?:only )?(?:in|with|using) \w",
            r"(?:use|no|avoid|(?:do not|don't|never) use) (?:\w+ ){0,2}(?:emojis?|markdown|bullet|jargon|tone|units)",
            r"use (?:celsius|fahrenheit|metric|plain|simple|short)",
            r"(?:do not|don't|never) (?:repeat|infer|invent|guess|speculate|apologi[sz]e|greet|make (?:things )?up)",
            r"only (?:tell|alert|notify|message|report|speak)\b.{0,30}\b(?:something|anything) (?:is wrong|needs)",
            rf"(?:(?:if|when) {_NOTHING}[,:]? |otherwise,? )?(?:{_SAY_TOKEN}|stay (?:quiet|silent)|say nothing)"
            rf"(?: ?(?:if|when) {_NOTHING})?\W*$",
            r"fass(?:e)? dich kurz|halte? (?:es|dich) kurz|antworte (?:immer )?(?:kurz|auf \w)",
            r"sois (?:bref|brève|concis)|réponds (?:brièvement|en \w)|sé (?:breve|conciso)|responde en \w",
            r"保持简[短洁]|简[短洁]回[复答]|用.{1,3}回[复答]",
        )
    ),
    re.IGNORECASE,
)
_LABEL = re.compile(r"\W*(?:additional |general )?(?:instructions|guidelines|notes|rules)\W*", re.IGNORECASE)
_ASKS = re.compile(
    r"[?？]|\b(?:check|look|watch|monitor|review|scan|verify|ensure|make sure|remind|warn|summari[sz]e|whether"
    r"|prüfe?|schau|vérifie|comprueba|revisa)\b|检查|提醒",
    re.IGNORECASE,
)
# What may follow the known wording. More than a few words, or a condition, may hide a check.
_MAX_FURTHER_WORDS = 7
_CONDITION = re.compile(r"\b(?:if|when|unless|tell|wenn|ob|si|quand|cuando)\b|如果", re.IGNORECASE)
_ABOUT_THE_FILE = re.compile(
    r"\bthis file\b|\btasks below\b|HEARTBEAT\.md|(?-i:^[-*\s]*[a-z_]+:(?:\s|$))", re.IGNORECASE
)


def is_guidance(line: str) -> bool:
    sentences = [sentence for sentence in _SENTENCE_END.split(line.strip()) if any(map(str.isalpha, sentence))]
    return bool(_LABEL.fullmatch(line)) or (bool(sentences) and all(map(_only_instructs, sentences)))


def is_commented_guidance(line: str) -> bool:
    """Tells whether a `#` line is a sentence for the model, and no title, template's help or disabled task."""
    if not line.lstrip().startswith("#"):
        return False
    text = line.strip().lstrip("#").strip()
    if _LABEL.fullmatch(text) or _ABOUT_THE_FILE.search(text):
        return False
    is_sentence = len(text.split()) > 2 and text.endswith((".", "!"))
    return is_guidance(text) or (is_sentence and not _ASKS.search(text))


def _only_instructs(sentence: str) -> bool:
    text = _LEAD_IN.sub("", sentence.replace("’", "'"), count=1)
    known = _GUIDANCE.match(text)
    if not known or _ASKS.search(text):
        return False
    rest = text[known.end() :]
    return len(rest.split()) <= _MAX_FURTHER_WORDS and not _CONDITION.search(rest)
