"""Choices and fixations: reading, checking and cleaning them."""
