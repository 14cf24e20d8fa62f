"""Reading and writing game records: SGF, GIB, NGF and UGF, alone or in folders and archives."""
