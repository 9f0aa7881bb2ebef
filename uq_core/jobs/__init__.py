"""What users ask for: a module for each public function, named after it."""
