"""maLRR: multi-site adaptation by low-rank representation (Wang et al., IEEE TMI 2020). Read it in this order:

1. ``objective``: what is minimised.
2. ``paper_solver``, the paper's Algorithm 1, and ``convex_solver``, ours and the default.
3. ``adapter``: ``MaLRR``, on arrays.
4. ``classifier``: ``MaLRRClassifier``, on scans. ``edge_svm`` is what a model file keeps of it.

The preprocessing, the SVM and the choice of settings are shared with the baselines, in ``common/adaptation``.
"""
