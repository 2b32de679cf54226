"""What stands behind the page: labels and verdicts with their history, the model's help, and training on them."""
