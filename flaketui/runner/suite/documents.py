from flaketui.fileio.hashing import digest as digest
from flaketui.model.errors import located as located
