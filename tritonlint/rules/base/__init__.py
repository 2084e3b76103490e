"""What rules are made of, and what runs them. It knows no rule by name."""
