"""Every rule of every language file must produce a substitution for some row of examples.tsv."""

import tomllib
from pathlib import Path

import pytest

from uttprep.text import language
from uttprep.text.clean import clean_text
from uttprep.text.spoken.grammar import Grammar
from uttprep.text.spoken.rules import RewriteRule
from uttprep.text.spoken.verbalizer import Verbalizer

TEXT_DIRECTORY = Path(language.__file__).parent
RULE_FILES = [
    TEXT_DIRECTORY / "spoken/shared.toml",
    *sorted(TEXT_DIRECTORY.glob("languages/*.toml")),
]
RULE_LISTS = ("signs", "rules", "fallback_rules", "word_rules")


@pytest.fixture(scope="module")
def applied_rules():
    """Map each language code to the rules that applied, and the (selector, form) pairs used."""
    applied, verbalizers = {}, {}
    apply_to_match, select_form = RewriteRule.apply_to_match, Grammar.select_form

    def record_rule(rule, *arguments):
        if substitution := apply_to_match(rule, *arguments):
            applied[code].append(rule.entry)
        return substitution

    def record_form(grammar, selector, *arguments):
        form = select_form(grammar, selector, *arguments)
        applied[code].append((selector, form))
        return form

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(RewriteRule, "apply_to_match", record_rule)
        patch.setattr(Grammar, "select_form", record_form)
        for row in Path(__file__).with_name("examples.tsv").read_text("utf-8").splitlines()[1:]:
            lang, written, _ = row.split("\t")
            code = language.load_language(lang).code
            applied.setdefault(code, [])
            if lang not in verbalizers:
                verbalizers[lang] = Verbalizer(language.load_language(lang))
            verbalizers[lang].verbalize_text(clean_text(written))
    return applied


@pytest.mark.parametrize("path", RULE_FILES, ids=lambda path: path.stem)
def test_every_rule_applies_to_an_example(applied_rules, path):
    document = tomllib.loads(path.read_text("utf-8"))
    table = document.get("spoken", document)
    applied = applied_rules.get(path.stem) or [r for rules in applied_rules.values() for r in rules]
    rules = [rule for name in RULE_LISTS for rule in table.get(name, ())]
    assert [rule for rule in rules if rule not in applied] == []


@pytest.mark.parametrize("path", RULE_FILES[1:], ids=lambda path: path.stem)
def test_every_template_and_selected_form_applies_to_an_example(applied_rules, path):
    table, applied = tomllib.loads(path.read_text("utf-8"))["spoken"], applied_rules[path.stem]
    used_templates = {rule.get("template") for rule in applied if isinstance(rule, dict)}
    assert table.get("templates", {}).keys() - used_templates == set()
    selectors = table.get("selectors", {})
    forms = [(name, entry["form"]) for name, entries in selectors.items() for entry in entries]
    assert [form for form in forms if form not in applied] == []
