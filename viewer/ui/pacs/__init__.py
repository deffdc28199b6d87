"""The PACS menu and its dialogs."""
