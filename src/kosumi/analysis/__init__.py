"""KataGo's JSON analysis protocol, and the analysis output that GTP shares with it."""
