"""Read the XML of ELAN and Transcriber. External entities and DTDs are never loaded."""

import math
import re
from contextlib import suppress
from functools import lru_cache
from xml.etree.ElementTree import Element, ParseError, fromstring

from uttprep.errors import DataError
from uttprep.importers.transcripts import read_corpus_text

_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)""")
# A file's passages and its media are read in turn.
_parse_xml = lru_cache(maxsize=1)(fromstring)


def read_xml(path: str, encoding: str, root_tag: str) -> Element:
    """The encoding that the file declares overrides the default `encoding`."""
    with open(path, "rb") as file:
        if encoding == "utf-8" and (match := _DECLARED_ENCODING.match(file.read(200))):
            encoding = match[1].decode()
    try:
        root = _parse_xml(read_corpus_text(path, encoding).lstrip())
    except LookupError, UnicodeError, TypeError:
        raise DataError(f"line 1: cannot decode it as {encoding}. Give --encoding") from None
    except ParseError as error:
        raise DataError(f"invalid XML: {error}") from None
    if root.tag != root_tag:
        raise DataError(f"the root element is <{root.tag}>, not <{root_tag}>")
    return root


def get_time(element: Element, attribute: str) -> float:
    value = element.get(attribute, "")
    with suppress(ValueError):
        if 0 <= (time := float(value.replace(",", "."))) < math.inf:
            return time
    raise DataError(f'<{element.tag} {attribute}="{value[:40]}">: expected a time of 0 or more')
