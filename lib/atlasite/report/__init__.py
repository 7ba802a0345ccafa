"""Tables, figures, published values, verdicts and the HTML index."""
