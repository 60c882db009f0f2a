"""How fast payments are stored and scored, beside two baselines."""
