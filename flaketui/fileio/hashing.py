"""Short, stable hashes that name a value or a place."""

import hashlib
import json
import os
from pathlib import Path


def digest(content: object) -> str:
    """Hash JSON data, whatever the order of its keys. Stored files hold these hashes."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def path_digest(path: Path) -> str:
    """Hash where a path leads, whichever links it goes through."""
    return hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:16]
