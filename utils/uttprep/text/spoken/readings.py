"""The candidate readings of each number: by other rules, other separators and other forms."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, filterfalse, islice
from typing import NamedTuple

from uttprep.text.icu_library import list_rule_sets
from uttprep.text.placeholders import AS_PRONOUNCED, RESERVED
from uttprep.text.scripts import MARKS, UNSPACED
from uttprep.text.spoken.certainty import CLOSING_MARKS, OPENING_MARKS, ORDINAL_DOT
from uttprep.text.spoken.numerals import has_numerals, parse_roman_numeral
from uttprep.text.spoken.patterns import MAX_CONTEXT_CHARS, Substitution
from uttprep.text.spoken.replacements import SEPARATOR_KEYS
from uttprep.text.spoken.scanner import LineScanner
from uttprep.text.spoken.verbalizer import Verbalizer

MAX_CANDIDATES = 100
_MAX_WRITTEN_CHARS = 60
_MAX_FORM_DIGITS = 12
_SILENT = "  "  # two spaces group no digits
_SEPARATOR = re.compile(r"(?<=\d)(?: ?[^\w\s] ?| )(?=\d)")
_WRITTEN_RULE_SET = re.compile("financial|days")  # other characters for the same words
_WHOLE_FORM = re.compile("cardinal|counting|ordinal")
_PROTECTED_RUN = re.compile("[\ue100-\ue1ff]+")
# A single I is a pronoun, except where it ends a heading.
_ROMAN_NUMERAL = re.compile(r"(?<![\w'-])(?:[IVX][IVXL]+|[VX]|I(?=[.:)]|$| [A-Z][a-z]))(?![\w'-])")
_LETTERS = rf"(?:[^\W\d_]|[{MARKS}])+"
_PREFIX = re.compile(rf"(?:({_LETTERS}?)[-'\u05be\u0640]?(?=\d))?")
_SUFFIX = re.compile(rf"(?:(?<=[\d%])[-:'.]?|(?<=\w)[-:'])({_LETTERS})$")


class NumberReadings(NamedTuple):
    """A number and the characters that touch it. All but `written` are verbalized text."""

    preceding_text: str
    """The text since the previous number."""
    written: str
    default: str
    candidates: list[str]


class ReadingGenerator:
    def __init__(self, verbalizer: Verbalizer, scanner: LineScanner) -> None:
        self._verbalizer, self._scanner, self._config = verbalizer, scanner, scanner.grammar.config
        self._speller = speller = scanner.grammar.speller
        # The other forms of a rule file are fragments, such as the `fives` of `747s`.
        names = [n for n, form in speller.forms.items() if "icu" in form or _WHOLE_FORM.search(n)]
        edits = speller.forms["cardinal"].get("edit", ())
        rule_sets = filterfalse(_WRITTEN_RULE_SET.search, list_rule_sets(speller.locale))
        speller.forms |= (added := {f"%{name}": {"icu": name, "edit": edits} for name in rule_sets})
        self._form_names = [*names, *added]
        # Where ICU lacks the inflected forms, the audio might accept a wrong ending.
        has_inflections = any(re.search("ordinal|genitive", name) for name in self._form_names)
        self._unavailable_context = "(?!)" if has_inflections else self._config["uncertain"]
        excluded = "" if speller.space else UNSPACED
        char = rf"[^\s—…{RESERVED}{excluded}]{{0,{_MAX_WRITTEN_CHARS}}}"
        self._match_attached = re.compile(char).match
        self._spell_forms = lru_cache(maxsize=4096)(self._build_forms)

    def find_readings(self, line: str) -> Iterator[NumberReadings]:
        """The numbers of `line`, which is the input of `Verbalizer.verbalize_text`."""
        text = self._scanner.normalize_numbers(self._verbalizer.protect_text(line))
        position = 0
        for start, end, substitutions in self._find_spans(text):
            span = text[start:end]
            shifted = [Substitution(a - start, b - start, words) for a, b, words in substitutions]
            substituted = self._scanner.apply_substitutions(span, shifted)
            default = self._verbalizer.restore_text(line, self._scanner.verbalize_text(substituted))
            written = AS_PRONOUNCED.decode(span).replace(ORDINAL_DOT, ".")
            before = text[max(0, start - MAX_CONTEXT_CHARS) : start]
            context = f"{before}\0{written}{text[end : end + MAX_CONTEXT_CHARS]}".lower()
            if re.search(self._unavailable_context, context):
                continue
            if len(written) <= _MAX_WRITTEN_CHARS and not self._is_replaced(written):
                readings = self._generate_readings(written, default)
                readings = [self._verbalizer.restore_text(line, words) for words in readings]
                preceding_text = self._scanner.verbalize_text(text[position:start])
                yield NumberReadings(preceding_text, written, default, readings)
                position = end

    def _find_spans(self, text: str) -> list[tuple[int, int, list[Substitution]]]:
        """Extend each number to the spaces around it, and merge those that then overlap."""
        numbers = [(s.start, s.end, [s]) for s in self._scanner.find_numbers(text)]
        for run in _PROTECTED_RUN.finditer(text):
            if has_numerals(AS_PRONOUNCED.decode(run[0])):
                unit = self._scanner.grammar.quantities.match_unit_suffix(text, run.end())
                numbers.append((run.start(), unit[1] if unit else run.end(), []))
        for roman in _ROMAN_NUMERAL.finditer(text):
            found = self._scanner.match_word(text, roman.start(), 0)
            numbers.append((found.start, found.end, [found]) if found else (*roman.span(), []))
        spans: list[tuple[int, int, list[Substitution]]] = []
        previous_end = 0
        for start, end, substitutions in sorted(numbers):
            if start < previous_end:  # a Roman numeral that a number's rule has read
                continue
            previous_end = end
            start -= self._count_attached(text[max(0, start - _MAX_WRITTEN_CHARS) : start][::-1])
            end += self._count_attached(text[end : end + _MAX_WRITTEN_CHARS])
            if spans and start < spans[-1][1] + len(self._speller.space):
                spans[-1][2].extend(substitutions)
                spans[-1] = spans[-1][0], end, spans[-1][2]
            else:
                spans.append((start, end, substitutions))
        return spans

    def _count_attached(self, text: str) -> int:
        match = self._match_attached(text)
        return match.end() if match else 0

    def _is_replaced(self, written: str) -> bool:
        """Whether --replacements sets the reading of a number or a separator of `written`."""
        keys = re.findall(r"\d+", written)
        keys += (key for key, mark in SEPARATOR_KEYS.items() if mark in _SEPARATOR.findall(written))
        return any(key in self._verbalizer.replacements for key in keys)

    def _generate_readings(self, written: str, default: str) -> list[str]:
        is_unverbalized = has_numerals(default)
        stripped = written.lstrip(OPENING_MARKS)
        core = stripped.rstrip(CLOSING_MARKS + ".")
        opening, closing = written[: len(written) - len(stripped)], stripped[len(core) :]
        core = self._scanner.normalize_numbers(core).strip()
        core = _ROMAN_NUMERAL.sub(lambda m: str(parse_roman_numeral(m[0]) or m[0]), core)
        prefix = suffix = ""
        if is_unverbalized:
            prefix, core, suffix = self._split_affixes(core)
        templates = list(self._list_templates(core))
        if not is_unverbalized:
            templates.insert(0, default.strip().lstrip(OPENING_MARKS).rstrip(CLOSING_MARKS + "."))
        templates = list(dict.fromkeys(map(str.strip, templates)))
        readings = chain(templates, *(self._vary_forms(words, core) for words in templates))
        if ORDINAL_DOT in default and re.fullmatch(r"\d{1,3}", core):
            # Where ICU has no ordinals, a cardinal that sounds similar must not be chosen.
            forms = self._spell_forms(core)
            readings, closing = chain(forms[name] for name in forms if "ordinal" in name), ""
        unique = list(islice(dict.fromkeys(readings), MAX_CANDIDATES))
        for pattern, replacement in self._config["variants"]:
            unique += [new for old in unique if (new := re.sub(pattern, replacement, old)) != old]
        if suffix:  # it may abbreviate the ending of a form (3:e, 3η), or follow one
            inflected = [words for words in unique if words.endswith(suffix)]
            stems = [words for words in unique if len(suffix) == 2 or words not in inflected]
            unique = inflected + [self._scanner.postprocess(words + suffix) for words in stems]
        return [opening + prefix + words + closing for words in unique]

    def _split_affixes(self, core: str) -> tuple[str, str, str]:
        """An affix joins the number word. A name, as in G20 or COVID-19, is a word of its own."""
        match = _PREFIX.match(core)
        assert match
        prefix, core = match[1] or "", core[match.end() :]
        if prefix and (prefix != prefix.lower() or (prefix.islower() and prefix[2:])):
            prefix += " "
        unit = self._scanner.grammar.quantities.match_unit_suffix
        if not (ending := _SUFFIX.search(core)) or (
            len(ending[0]) > 1 and ending[0].isalpha() and unit(core, ending.start())
        ):
            return prefix, core, ""
        return prefix, core[: ending.start()], " " * ending[1][0].isupper() + ending[1]

    def _list_templates(self, core: str) -> Iterator[str]:
        """Verbalize `core` with each meaning of its separators, and by each rule that fits it."""
        scanner, vocabulary = self._scanner, self._config["say"]
        spellings, decimal_mark = [core], next(iter(self._config["decimal_marks"]), "")
        if _SEPARATOR.search(core):
            spellings = [
                re.sub(r"(?<=\d)[^\w\s⁄/:–-](?=\d{3}(?!\d))", "", core),  # groups of digits
                re.sub(r"(?<=\d)[.,](?=\d+\D*$)", decimal_mark, core),
                re.sub(r"(?<=\d)[:.]00(?!\d)", "", core),  # a full hour
                _SEPARATOR.sub(_SILENT, core),
                re.sub(r"(?<=\d) ?[-–] ?(?=\d)", f" {vocabulary.get('to', '')} ", core),
                re.sub(r"(?<=\d)\.(?=\d)", f" {vocabulary.get('dot', '')} ", core),
            ]
        spellings += [re.sub(r"(?<![\d.,])0(?=\d(?!\d))", "", text) for text in spellings]
        yield from map(scanner.verbalize_text, dict.fromkeys(spellings))
        for substitution in scanner.find_other_readings(core):
            if (substitution.start, substitution.end) == (0, len(core)):
                yield scanner.postprocess(substitution.words)

    def _vary_forms(self, words: str, core: str) -> Iterator[str]:
        """Replace one number of `words` with each of its forms, then all numbers with one form."""
        slots: list[tuple[int, int, dict[str, str]]] = []
        numbers = re.findall(self._speller.integer_pattern, core) + re.findall(r"\d+", core)
        boundary = r"(?<![\w-])" if self._speller.space else ""
        for number in dict.fromkeys(re.sub(r"\D", "", number) for number in numbers):
            forms = self._spell_forms(number)
            spellings = "|".join(map(re.escape, sorted(set(forms.values()), key=len, reverse=True)))
            for match in re.finditer(f"{boundary}(?:{spellings or '(?!)'})", words):
                if all(match.end() <= start or end <= match.start() for start, end, _ in slots):
                    slots.append((*match.span(), forms))
        slots.sort(key=lambda slot: -slot[0])
        for start, end, forms in slots:
            yield from (words[:start] + form + words[end:] for form in forms.values())
        for name in slots[0][2] if slots[1:] else ():
            varied = words
            for start, end, forms in slots:
                varied = varied[:start] + forms.get(name, words[start:end]) + varied[end:]
            yield varied

    def _build_forms(self, digits: str) -> dict[str, str]:
        """Map the name of each form to the words of `digits` in it."""
        if len(digits) > _MAX_FORM_DIGITS:
            return {}
        speller = self._speller
        forms = {name: speller.spell_integer(int(digits), name) for name in self._form_names}
        forms["digits"] = speller.spell_digits(digits)
        forms["phone"] = speller.spell_digits(digits, "phone")
        forms["pairs"] = speller.spell_groups(re.sub(r"(?=(?:\d\d)+$)", " ", digits))
        if digits[0] == "1" and len(digits) in (3, 4, 7):  # a hundred needs no `one`
            first, _, rest = forms["cardinal"].partition(" ")
            if rest and first in self._spell_forms("1").values():
                forms["bare"] = rest
        forms = {name: self._scanner.postprocess(words).strip() for name, words in forms.items()}
        return {name: words for name, words in forms.items() if words and not has_numerals(words)}
