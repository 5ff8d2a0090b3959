"""From files to documents, and from documents to prepared splits."""
