"""Measure a council against simpler ways of asking the same model, on cases whose answers are known."""
