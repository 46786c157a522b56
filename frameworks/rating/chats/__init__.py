"""Studies in which participants chat with an assistant, and rate their own chats."""
