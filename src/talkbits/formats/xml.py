"""XML that can neither expand entities nor reach other files."""

from typing import Any

from lxml import etree

from talkbits.errors import TalkbitsError
from talkbits.formats.sources import Source

NITE_ID = "{http://nite.sourceforge.net/}id"


def parse_xml(content: bytes, name: str) -> Any:
    """The root element."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(content.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        if b"<!ENTITY" not in content:
            raise TalkbitsError(
                f"{name}: is not well-formed XML ({error.msg}). Mend it, or copy it again if it was cut short."
            ) from error
    else:
        declarations = root.getroottree().docinfo.internalDTD
        if declarations is None or not declarations.entities():
            return root
    raise TalkbitsError(
        f"{name}: declares XML entities, which can expand without limit. Save it without them."
    )


def read_xml(source: Source) -> Any:
    return parse_xml(source.read_bytes(), source.name)
