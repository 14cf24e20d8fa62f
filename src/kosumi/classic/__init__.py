"""The methods from before deep networks: alpha-beta, UCT, RAVE and small perceptrons."""
