"""What the formats share: JSON and XML as tools write them, and the text of failures."""
