"""Which of several fitted models is better."""
