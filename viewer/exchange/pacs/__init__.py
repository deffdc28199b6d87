"""Query, retrieval and storage on a PACS. Nothing here touches the network until it is called to."""
