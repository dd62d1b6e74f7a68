"""The texts of session cards: the rules that quote them from a conversation, and the job that keeps them current."""
