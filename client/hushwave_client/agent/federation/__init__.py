"""All that an agent does beyond the home: joining, the one way out, answers and training."""
