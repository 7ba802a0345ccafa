"""What a study's results become: tables, figures, verdicts on published claims, and the pages that show them."""
