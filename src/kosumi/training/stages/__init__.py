"""The stages that belong to neither AlphaGo paper: supervised, distillation and ScratchGo."""
