"""Between data and strategies: from columns to a sample, and from a strategy's result to positions."""
