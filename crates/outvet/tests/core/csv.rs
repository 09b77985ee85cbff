//! Vocabularies in CSV files, as people save them.
