"""The practice model: an offline stand-in for the Messages API that matches words to tools.

A request travels rules -> conversation -> turn -> answer -> responses.
A turn goes grammar -> planning -> matching -> arguments.
"""

from shelf.practice.endpoint import respond, transport
from shelf.practice.responses import NAME

__all__ = ["NAME", "respond", "transport"]
