"""Reads the config files of other MCP hosts as they are. A file is never written to, and never quoted."""

from shelf.host.config.load import load_config, server_from_text

__all__ = ["load_config", "server_from_text"]
