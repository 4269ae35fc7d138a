"""What a design can tell, from studies that are simulated and fitted again."""
