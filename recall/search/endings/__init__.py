"""How a matter ended: finds the later passages that withdraw, replace or follow up an answer."""
