"""Networks, losses and the one training loop. The only package that imports torch."""
