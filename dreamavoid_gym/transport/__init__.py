"""What every server and client shares: the wire format, tokens, and links with timeouts."""
