"""Running KataGo's networks: their file format, and their layers in kosumi's own kernels."""
