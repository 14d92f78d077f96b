"""Find the topics of unlabelled text in any mix of languages."""
