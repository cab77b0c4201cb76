"""One Shelf: many MCP servers behind one host, which decides what a model can reach.

Every name that docs/library.md uses can be imported from here. Each is loaded at first use, since every toy
server and every check imports this package, and most need none of them.
"""

import lazy_loader

__version__ = "0.2.0"

# The names are listed in __init__.pyi, which editors and type checkers read too.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
