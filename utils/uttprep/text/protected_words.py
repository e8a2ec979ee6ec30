"""Encode the text that no pass may change: tags, and lexicon words such as nei5 and !SIL."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import partial
from itertools import filterfalse

from uttprep.text.clean import clean_text
from uttprep.text.lexicon import Lexicon
from uttprep.text.options import TokenizerOptions
from uttprep.text.placeholders import VERBATIM
from uttprep.text.scripts import JOINERS, MARKS, is_mark, is_unspaced, is_word_character
from uttprep.text.tags import FORBIDDEN, PLAIN_TAG, TAG_PATTERNS, TIMESTAMP

_MAX_WORD_LENGTH = 100
# Pass 5 already keeps the lexicon's words with a hyphen, a dot, an apostrophe or an underscore.
_SPECIAL_CHARACTER = re.compile(rf"[^\w{MARKS}{JOINERS}'.-]|[\d²³¹⁰-₉]|-(?=-)|^_|_$")
# These marks also occur inside numbers and abbreviations, which are verbalized first.
_AMBIGUOUS_MARKS = ".,:/'-"
_find_tag_initial = re.compile(r"[<\[({#+%]").search


class _WordIndex:
    """Finds whole words by a prefix of each, whose last character starts the search."""

    def __init__(self, prefixes: Mapping[str, str]) -> None:
        """`prefixes` maps each word to its prefix."""
        self._words, lengths = prefixes.keys(), defaultdict[str, set[int]](set)
        for word, prefix in prefixes.items():
            lengths[prefix].add(len(word))
        self._lengths = {prefix: sorted(sizes, reverse=True) for prefix, sizes in lengths.items()}
        self._prefix_lengths = sorted(set(map(len, lengths)), reverse=True)
        self.triggers = "".join(sorted({prefix[-1] for prefix in lengths}))
        self.trigger_pattern = re.compile(f"[{re.escape(self.triggers)}]" if lengths else "(?!)")

    def encode_words(self, text: str, keys: str, spell: Callable[[str, int, int], str]) -> str:
        """Search `keys`, which is `text` or its folded form. An empty spelling rejects a span."""
        parts: list[str] = []
        position = 0
        for match in self.trigger_pattern.finditer(text):
            for start, end in self._find_spans(keys, position, match.end()):
                if word := spell(text, start, end):
                    parts += text[position:start], VERBATIM.encode(word)
                    position = end
                    break
        return "".join(parts) + text[position:]

    def _find_spans(self, text: str, min_start: int, prefix_end: int) -> Iterator[tuple[int, int]]:
        for start in (prefix_end - n for n in self._prefix_lengths if prefix_end - n >= min_start):
            for end in (start + length for length in self._lengths.get(text[start:prefix_end], ())):
                is_word = end <= len(text) and text[start:end] in self._words
                if is_word and not (_is_inside_word(text, start) or _is_inside_word(text, end)):
                    yield start, end


class TagProtector:
    def __init__(
        self, keep_tokens: Iterable[str], replacements: Container[str], options: TokenizerOptions
    ) -> None:
        self._pattern = TAG_PATTERNS.get(options.markup, PLAIN_TAG)
        self._replacements, self._removes_tags = replacements, options.tags == "remove"
        self._listed = {clean_text(token): token for token in keep_tokens if _is_valid(token)}
        self.index = _WordIndex({token: token[0] for token in self._listed if token})

    def protect_tags(self, text: str, *, is_verbalized: bool = False) -> str:
        """Encode the tags in cleaned `text` as placeholders; remove those that Kaldi forbids."""
        if self._listed:
            text = self.index.encode_words(text, text, partial(self._spell_listed, is_verbalized))
        if _find_tag_initial(text):
            text = re.sub(self._pattern, lambda tag: self._protect_tag(tag[0], is_verbalized), text)
        return text

    def _protect_tag(self, tag: str, is_verbalized: bool) -> str:
        if not is_verbalized and (tag in self._replacements or tag.lower() in self._replacements):
            return tag
        if self._removes_tags or FORBIDDEN.fullmatch(tag):
            return " "
        if " " in tag or "," in tag:
            tag = tag[0] + "_".join(re.sub(TIMESTAMP, "", tag[1:-1]).split()) + tag[-1]
        return VERBATIM.encode(tag)

    def _spell_listed(self, is_verbalized: bool, text: str, start: int, end: int) -> str:
        """A mark or symbol that may belong to a number or an abbreviation is verbalized first."""
        token, neighbours = text[start:end], text[max(0, start - 1) : start] + text[end : end + 1]
        if is_verbalized or any(map(is_word_character, token)) or not neighbours.strip():
            return self._listed[token]
        is_ambiguous = token in _AMBIGUOUS_MARKS or any(map(str.isdigit, neighbours))
        return "" if is_ambiguous else self._listed[token]


class WordProtector:
    def __init__(
        self,
        lexicon: Lexicon,
        replacements: Container[str],
        apply_case: Callable[[str], str] | None,
    ) -> None:
        """If `apply_case` is None, a word is written as in the lexicon."""
        self._fold, self._apply_case = lexicon.fold, apply_case
        self._spellings: dict[str, list[str]] = {}
        prefixes = {}  # up to and including the first special character
        for word in filter(_SPECIAL_CHARACTER.search, filterfalse(str.isalpha, lexicon)):
            match = next((m for m in _SPECIAL_CHARACTER.finditer(word) if not is_mark(m[0])), None)
            # An entry without letters is a number or a mark, to be verbalized or removed as usual.
            is_word = len(word) <= _MAX_WORD_LENGTH and any(map(str.isalpha, word))
            key = self._fold(word)
            if (
                match
                and is_word
                and _is_valid(word)
                and not (word in replacements or key in replacements)
            ):
                self._spellings.setdefault(key, []).append(word)
                prefixes[key] = key[: match.end()]
        self.index = _WordIndex(prefixes)

    def protect_words(self, text: str) -> str:
        if not (self._spellings and self.index.trigger_pattern.search(text)):
            return text
        return self.index.encode_words(text, self._fold(text), self._spell_word)

    def _spell_word(self, text: str, start: int, end: int) -> str:
        """The lexicon's 5m is not in 2.5m or $5m, nor its mp3 in mp3's."""
        word = text[start:end]
        before, after = text[max(0, start - 2) : start].rjust(2), text[end : end + 2].ljust(2)
        if (
            (word[0].isdigit() and re.fullmatch(r"\d[.,:]|.[$£€¥]", before))
            or (word[-1].isdigit() and re.fullmatch(r"[.,:]\d", after))
            or (after[0] == "'" and is_word_character(after[1]))
        ):
            return ""
        if self._apply_case and word[0].isalnum():  # a word such as !SIL is a tag, and has no case
            return self._apply_case(word)
        spellings = self._spellings.get(self._fold(word), [word])
        return word if word in spellings else spellings[0]


def _is_valid(token: str) -> bool:
    return token.isprintable() and not FORBIDDEN.search(token)


def _is_inside_word(text: str, index: int) -> bool:
    return 0 < index < len(text) and all(
        is_word_character(char) and not is_unspaced(char) for char in text[index - 1 : index + 1]
    )
