"""kosumi's own network in compiled kernels, in int8 or in float."""
