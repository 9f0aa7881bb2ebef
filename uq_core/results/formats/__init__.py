"""What is stored, key by key. Any change here makes a new format version."""
