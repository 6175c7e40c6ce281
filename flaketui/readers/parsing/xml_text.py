"""XML as test runners really write it."""

import contextlib
import re
from xml.etree import ElementTree
from xml.parsers import expat

from flaketui.fileio import limits
from flaketui.fileio.decoding import decode
from flaketui.model.text import visible
from flaketui.readers.source import RUN_AGAIN, Source

_PROLOG = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE(?:[^>\[]|\[.*?\])*+>)*+", re.DOTALL)
_TAG = re.compile(r"<(?:[\w.-]+:)?([\w.-]+)[\s/>]")
_DECLARATION = re.compile(r"<\?xml[^>]*\?>")
_DECLARED_ENCODING = re.compile(r"""<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_REFERENCE = re.compile(r"&#(?:x([0-9a-fA-F]{1,5})|([0-9]{1,6}));")


def root_tag(source: Source) -> str | None:
    opening = source.opening
    prolog = _PROLOG.match(opening)
    tag = _TAG.match(opening, prolog.end() if prolog else 0)
    return tag[1] if tag else None


def parse(source: Source) -> ElementTree.Element:
    """Return the root element, without namespaces. Malformed XML is scrubbed and tried again."""
    data = source.data()
    if len(data) > limits.XML_ELEMENTS and _elements_in(data) > limits.XML_ELEMENTS:
        problem = f"it holds more than the limit of {limits.XML_ELEMENTS:,} elements"
        raise source.error(problem, "Split the results into several files.")
    try:
        root = _tree(source, data)
    except (ElementTree.ParseError, ValueError, LookupError):
        root = _parse_scrubbed(source, data)
    if root.tag.startswith("{"):
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
    return root


def _elements_in(data: bytes) -> int:
    return data.count(b"<") - data.count(b"</")


def _tree(source: Source, xml: bytes | str) -> ElementTree.Element:
    # In UTF-16, which has zero bytes, a search for the word would miss it.
    if isinstance(xml, str) or b"<!DOCTYPE" in xml or b"\0" in xml[:4]:
        _refuse_definitions(source, xml)
    return ElementTree.fromstring(xml)


def _refuse_definitions(source: Source, xml: bytes | str) -> None:
    """Only a parser can tell a DOCTYPE from a page of HTML quoted in a failure."""

    def doctype(_name: str, _system: str | None, _public: str | None, defines: int) -> None:
        if defines:
            problem = "it declares XML entities or defaults"
            raise source.error(problem, "No test runner does: remove the DOCTYPE.")

    def root(*_: object) -> None:
        raise StopIteration

    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler, parser.StartElementHandler = doctype, root
    with contextlib.suppress(StopIteration, expat.ExpatError):
        parser.Parse(xml, True)


def _parse_scrubbed(source: Source, data: bytes) -> ElementTree.Element:
    """Only failing runs hold what XML forbids, so refusing those files would inflate pass rates."""
    text = _DECLARATION.sub("", _decoded(source, data), count=1)
    text = _FORBIDDEN.sub(lambda found: _stand_in(found[0]), _REFERENCE.sub(_allowed, text))
    try:
        return _tree(source, text)
    except ElementTree.ParseError as error:
        if expat.ErrorString(error.code) == expat.errors.XML_ERROR_NO_MEMORY:
            raise MemoryError from None
        line, column = error.position
        raise source.error(
            f"the XML is damaged or cut short ({expat.ErrorString(error.code)})",
            RUN_AGAIN,
            f"line {line}, column {column + 1}",
        ) from error


def _decoded(source: Source, data: bytes) -> str:
    declared = _DECLARED_ENCODING.match(source.opening)
    file = decode(data)
    if declared and not file.encoding.startswith("utf-"):
        with contextlib.suppress(LookupError, UnicodeError):
            return data.decode(declared[1], errors="replace")
    return file.text


def _allowed(reference: re.Match[str]) -> str:
    character = chr(int(reference[1], 16) if reference[1] else int(reference[2]))
    return _stand_in(character) if _FORBIDDEN.match(character) else reference[0]


def _stand_in(character: str) -> str:
    return visible(character) if character < " " else "\ufffd"
