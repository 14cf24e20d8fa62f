"""The stages that train ScratchGo's small perceptrons."""
