"""Saved conversations.

The `saver` listens to a conversation's events, and turns them into `records` in the `store`. To go on, `past`
reads them back, and fits them to today's model and tools.
"""
