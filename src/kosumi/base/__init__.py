"""Internal: errors, safe files, progress and the kernel compiler. No Go lives here."""
