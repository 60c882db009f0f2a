"""Rules and lists, which overrule the score for the payments that meet them."""
