"""The site's tabs for staff accounts: Team is `people`, and API is `api_tokens`."""
