"""What maLRR shares with the baselines that adapt source sites to one target site.

``classifier`` runs the steps: ``reduction`` turns the edges into principal components, a method's solver takes
``domains.Domains`` and returns an ``Adaptation``, and an SVM is trained on that. ``search`` chooses the settings.
"""
