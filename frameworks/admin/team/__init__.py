"""The site's Team tab (`people`), a study's team (`study_team`) and the API tab (`api_tokens`)."""
