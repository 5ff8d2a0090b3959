"""From scores to a summary: budgets and blocking."""
