"""The practice model: an offline stand-in for the Messages API that matches words to tools.

A request goes through endpoint, validation, messages and turn. A turn uses grammar, planning and matching.
"""

from shelf.practice.endpoint import NAME, respond, transport

__all__ = ["NAME", "respond", "transport"]
