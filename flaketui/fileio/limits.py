"""How much flaketui will read. docs/reference/limits.md states the same figures."""

MIB = 1 << 20

DOCUMENT_BYTES = 256 * MIB  # whatever is held whole: XML, JSON, a table, a line, a file in a zip
LINES_BYTES = 4096 * MIB
XML_ELEMENTS = 5_000_000
BLANK_LINES = 1_000_000
NESTING = 200
COUNTED_TRIALS = 1_000_000  # in one file, of those that are given only as a count
ARCHIVE_DEPTH = 5
ARCHIVE_MEMBERS = 200_000
ARCHIVE_BYTES = 1024 * MIB  # any zip may expand to this, and a larger one by the ratio
ARCHIVE_RATIO = 100
