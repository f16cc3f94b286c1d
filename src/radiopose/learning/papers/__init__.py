"""The methods of PowerSkel and of correlated knowledge distillation; see `docs/papers.md`."""
