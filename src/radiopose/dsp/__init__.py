"""Pure array code: framing, clock matching and FMCW."""
