"""What the names of files and folders say: which are tables, and which id and atlas a path names."""
