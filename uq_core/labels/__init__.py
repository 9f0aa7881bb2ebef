"""What is known on the ground: shapes and labels."""
