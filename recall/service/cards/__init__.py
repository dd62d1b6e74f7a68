"""Session cards. A card is put together from stored turns when it is read, so it has no text of its own to erase."""
