"""The tokenizer: a pipeline of named passes, configured by a language's rule file and a lexicon."""

import re
import string
from collections.abc import Callable, Iterable
from itertools import compress, count
from os import PathLike
from typing import NamedTuple

from uttprep.errors import DataError
from uttprep.filesystem.text import read_text
from uttprep.text.casing import CaseMapper
from uttprep.text.choices import check_options
from uttprep.text.clean import clean_text
from uttprep.text.corpus_markup import parse_sphinx, parse_switchboard
from uttprep.text.eot import parse_eot
from uttprep.text.kept_punctuation import read_listed_marks, restore_spacing
from uttprep.text.language import load_language
from uttprep.text.lexicon import Lexicon, build_lexicon
from uttprep.text.markup_detection import remove_inner_brackets
from uttprep.text.orthography import Orthography
from uttprep.text.placeholders import AS_PRONOUNCED, BREAK, GLUE, GROUP_END, GROUP_START, VERBATIM
from uttprep.text.protected_words import WordProtector
from uttprep.text.spoken.replacements import read_replacements
from uttprep.text.spoken.verbalizer import Verbalizer
from uttprep.text.tags import TagProtector
from uttprep.text.word_passes import TokenCounts, WordPasses, choose_segmenter
from uttprep.text.word_splitter import WordSplitter

MAX_LINE_CHARACTERS = 2_000_000  # about 35 hours of speech

_CORPUS_PARSERS = {"switchboard": parse_switchboard, "sphinx": parse_sphinx}
# Passes 1 and 2 leave a plain line of these characters unchanged; a test checks it.
_INERT_CHARACTERS = f" !\"$')*,-./:;=?¡«»¿–…，。、،؟।{string.digits}{string.ascii_letters}"
_INERT_LETTERS = (
    "À-ıĴ-žА-я\u0451\u0621-\u063f\u0641-\u064a\u0904-\u0939\u093e-\u094d\u0901\u0902"
    "\u1ea0-\u1ef9\u3041-\u3096\u30a1-\u30fc\u4e00-\u9fff\uac00-\ud7a3"
)

FilePath = str | PathLike[str]
PassObserver = Callable[[str, str], None]


class Transcript(NamedTuple):
    standard: list[str]
    faked: list[str]
    markup_open: bool


class Batch(NamedTuple):
    """Many lines, each with the delimiter between its tokens. A rejected line is empty."""

    standard: list[str]
    faked: list[str]
    markup_open: list[int]
    refused: dict[int, str]
    """The error message, by line index."""


class Tokenizer:
    """Turns a line of a transcript into tokens. The options are those of `tokenize_text`.

    >>> Tokenizer("fra", markup="eot").tokenize("l(e) p(e)tit", faked=True)
    ['l', 'ptit']
    """

    def __init__(
        self,
        lang: str,
        *,
        markup: str = "plain",
        vocab: FilePath | Iterable[str] | None = None,
        replacements: FilePath | None = None,
        keep_tokens: FilePath | Iterable[str] | None = None,
        case: str | None = None,
        unit: str = "word",
        stick: bool = True,
        segmenter: str | None = None,
        punctuation: FilePath | Iterable[str] = "remove",
        delimiter: str = " ",
        word_characters: str | None = None,
        tags: str = "keep",
    ) -> None:
        check_options(
            delimiter,
            word_characters,
            markup=markup,
            case=case,
            unit=unit,
            tags=tags,
            segmenter=segmenter,
        )
        self.language = load_language(lang)
        self.delimiter = delimiter
        words = self.language.data.get("words", {})
        case_mapper = CaseMapper(self.language.code)
        self.lexicon = None if vocab is None else build_lexicon(vocab, case_mapper.to_lower)
        """The words of `vocab`, if it was given."""
        self._known_words = lexicon = self.lexicon or Lexicon(
            words.get("known", []), case_mapper.to_lower
        )
        apply_case = case_mapper.get_function(
            case or ("upper" if lexicon.is_upper_case else "lower"), lexicon.keys
        )

        entries = {} if replacements is None else read_replacements(replacements)
        if isinstance(keep_tokens, str | PathLike):
            keep_tokens = read_text(keep_tokens).split()
        self._markup, self._removes_tags = markup, tags == "remove"
        self._orthography = Orthography(
            self.language, word_characters and clean_text(word_characters)
        )
        self._respellings: dict[str, str] = dict(words.get("respell", {}))
        if "fa" in (self.language.code, self.language.macrolanguage):  # typed on an Arabic keyboard
            pairs = zip("كيى", "کیی", strict=True)
            spelling = "".join(lexicon)
            self._respellings = {a: b for a, b in pairs if spelling.count(a) <= spelling.count(b)}
        is_known = self.language.data or self.lexicon or self.language.code in ("uk", "be")
        if is_known and not lexicon.has_letter_apostrophe:
            self._respellings["ʼ"] = "'"  # in an unknown orthography it is a letter
        self._tags = TagProtector(
            keep_tokens or (), markup, entries, removes_tags=self._removes_tags
        )
        self._words = WordProtector(lexicon, entries, apply_case if case else None)
        self._find_active_character = re.compile(self._build_activity_pattern()).search

        self.verbalizer = Verbalizer(self.language, entries)
        self._has_late_tags = bool(entries or self._tags.initials)

        listed_marks = read_listed_marks(punctuation)
        self._keeps_marks = listed_marks is not None
        self._needs_finishing = self._has_late_tags or self._keeps_marks or markup != "plain"
        splitter = WordSplitter(
            self.language,
            lexicon,
            self._orthography,
            listed_marks,
            choose_segmenter(self.language, self.lexicon, unit, segmenter),
            has_vocab=vocab is not None,
        )
        self._passes = WordPasses(
            splitter,
            lexicon,
            apply_case,
            stick=stick,
            joins_unspaced=bool(self.lexicon) and self.language.unspaced,
            unit=unit,
            segmenter=segmenter,
            has_groups=markup == "eot",
        )

    def tokenize(self, line: str, *, faked: bool = False) -> list[str]:
        """The tokens in standard spelling, or as they were pronounced."""
        text = line.replace("’", "'")
        if self._find_active_character(text) or len(line) > MAX_LINE_CHARACTERS:
            text = self.parse_line(line, faked=faked)
        return self.split_verbalized(line, self.verbalizer.verbalize(text))

    def parse_line(self, line: str, *, faked: bool = False) -> str:
        """The output of the passes before the verbalizer."""
        standard, pronounced, _ = self._parse_markup(line)
        return pronounced if faked else standard

    def split_verbalized(self, line: str, text: str) -> list[str]:
        """Run the passes after the verbalizer on `text`, which is its output for `line`."""
        if self._needs_finishing:
            text = self._finish_verbalization(line, text)
        return self._passes.process_text(text)

    def is_unverbalized(self, token: str) -> bool:
        """Whether `token` has a digit or a spoken symbol, and is not a tag or a known word."""
        if token.isalpha() or not self._orthography.has_unverbalized_character(token):
            return False
        is_event = self._markup == "eot" and token in "@+§"
        is_known = token in self._known_words and any(map(str.isalpha, token))
        is_protected = self._tags.protect_tags(token, is_verbalized=True) != token
        return not (is_event or is_known or is_protected)

    def transcript(self, line: str) -> Transcript:
        """Both spellings, and whether markup was left open."""
        is_unclosed = self._parse_markup(line)[2]
        return Transcript(self.tokenize(line), self.tokenize(line, faked=True), is_unclosed)

    def batch(self, lines: Iterable[str], counts: TokenCounts | None = None) -> Batch:
        """As `transcript` for each line, but faster: later passes process many lines per call.

        `counts`, if given, is updated from the standard spelling.
        """
        lines = list(lines)
        texts = [line.replace("’", "'") for line in lines]
        faked_texts, markup_open, refused = {}, [], {}
        has_long_line = max(map(len, lines), default=0) > MAX_LINE_CHARACTERS
        indices: Iterable[int] = range(len(lines))
        if self._markup == "plain" and not has_long_line:
            indices = list(compress(count(), map(self._find_active_character, texts)))
        for index in indices:
            try:
                texts[index], faked, is_unclosed = self._parse_markup(lines[index])
            except DataError as error:
                texts[index], lines[index], refused[index] = "", "", str(error)
                continue
            if faked != texts[index]:
                faked_texts[index] = faked
            if is_unclosed:
                markup_open.append(index)
        standard = self._tokenize_texts(lines, texts, counts)
        batch = Batch(standard, standard.copy(), markup_open, refused)
        outputs = self._tokenize_texts(
            [lines[index] for index in faked_texts], faked_texts.values()
        )
        for index, output in zip(faked_texts, outputs, strict=True):
            batch.faked[index] = output
        return batch

    def explain(self, line: str, *, faked: bool = False) -> list[tuple[str, str]]:
        """The name of each pass and the text after it, in which `|` stands for punctuation."""
        steps: list[tuple[str, str]] = []

        def record_pass(name: str, text: str) -> None:
            text = re.sub(f"{BREAK}[ {BREAK}]*", "| ", VERBATIM.decode(AS_PRONOUNCED.decode(text)))
            text = text.replace(GROUP_START, "[").replace(GROUP_END, "]").replace(GLUE, "")
            steps.append((name, " ".join(text.split())))

        standard, pronounced, _ = self._parse_markup(line, record_pass)
        text = pronounced if faked else standard
        record_pass("markup", text)
        text = self._finish_verbalization(line, self.verbalizer.verbalize(text))
        record_pass("speak", text)
        for name, output in self._passes.trace_passes(text):
            record_pass(name, output)
        name, output = steps.pop()
        return [*steps, (name, output.replace(" ", self.delimiter))]

    def find_oov_tokens(self, tokens: Iterable[str]) -> list[str]:
        """The tokens that `vocab` lacks in any letter case; none if there is no `vocab`."""
        return [token for token in tokens if token not in self.lexicon] if self.lexicon else []

    def _build_activity_pattern(self) -> str:
        """A character class that only lines which `_parse_markup` leaves unchanged lack."""
        if self._markup != "plain":
            return "(?s:.)"
        active = self._tags.initials + self._words.triggers
        active += "".join(min(key, key=str.isalpha) for key in self._respellings)
        inert = "".join(char for char in _INERT_CHARACTERS if char not in active)
        letters = "" if re.search(f"[{_INERT_LETTERS}]", active) else _INERT_LETTERS
        return f"[^{re.escape(inert)}{letters}]"

    def _parse_markup(
        self, line: str, record_pass: PassObserver | None = None
    ) -> tuple[str, str, bool]:
        """Run the clean and markup passes. Return both spellings and whether markup is unclosed."""
        if len(line) > MAX_LINE_CHARACTERS:
            raise DataError(
                f"the transcript has {len(line):,} characters and the limit is "
                f"{MAX_LINE_CHARACTERS:,}; split it into utterances"
            )
        self._orthography.check_reserved_characters(line)
        text = clean_text(self._orthography.replace_curly_quotes(line.replace("\n", " ")))
        text = self._orthography.filter_private_use(text)
        for typed, letter in self._respellings.items():
            text = text.replace(typed, letter)
        if record_pass:
            record_pass("clean", text)
        if self._markup in _CORPUS_PARSERS:
            text = _CORPUS_PARSERS[self._markup](text)
        text = self._tags.protect_tags(text)
        if self._words.triggers:
            text = self._words.protect_words(text)
        if self._markup == "eot":
            return parse_eot(text, removes_events=self._removes_tags)
        text = remove_inner_brackets(text)
        return text, text, False

    def _finish_verbalization(self, line: str, text: str) -> str:
        if self._has_late_tags:  # a replacement that is a tag, or a mark among `keep_tokens`
            text = self._tags.protect_tags(text, is_verbalized=True)
        text = AS_PRONOUNCED.decode(text)
        if not self._keeps_marks:
            return text
        return restore_spacing(self._orthography.filter_private_use(line), text, self._known_words)

    def _tokenize_texts(
        self, lines: list[str], texts: Iterable[str], counts: TokenCounts | None = None
    ) -> list[str]:
        verbalized = self.verbalizer.verbalize_lines(list(texts))
        if self._needs_finishing:
            verbalized = list(map(self._finish_verbalization, lines, verbalized))
        outputs = self._passes.process_lines(verbalized, counts)
        if self.delimiter == " ":
            return outputs
        return [output.replace(" ", self.delimiter) for output in outputs]
