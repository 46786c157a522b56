"""A study's Conversations tab. Start at `conversation_list`, its first page."""
