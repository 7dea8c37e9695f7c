"""What every server and client shares: the wire format, tokens, and links with timeouts."""

SERVERS = ("ws://", "wss://", "tcp://")  # How the SPEC of a served policy begins.
