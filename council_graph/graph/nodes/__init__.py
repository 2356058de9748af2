"""The nodes of the graph. Each joins the rules, the prompts and the speakers, and holds no rule itself."""
