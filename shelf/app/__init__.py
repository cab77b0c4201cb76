"""The web page: a view on one Host, with a Conversation for each browser tab.

A browser gets past `guard`, loads `static/`, and opens one WebSocket, the `channel`. Its commands go to its
own `tab` or to the shared `state`. Whatever comes back leaves through `masking`.
"""
