"""The learners of ScratchGo: perceptrons for two toy problems, and for its four filters."""
