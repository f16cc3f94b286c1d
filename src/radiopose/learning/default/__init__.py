"""Our own method: small, causal, with memory."""
