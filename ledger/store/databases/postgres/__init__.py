"""The database for teams that outgrow one process. Importing it loads psycopg."""
