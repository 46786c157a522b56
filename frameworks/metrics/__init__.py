"""Automatic metrics of replies, such as BLEU and perplexity.

`kinds.py` lists the metrics, and `texts.py` finds the texts that they read. `measure.py` computes
and stores them, with a scorer from `lexical.py`, `local_models.py` or `embeddings.py`. Reports read
the scores through `stored.py`, and `pooling.py` turns them into a figure for each system.
"""
