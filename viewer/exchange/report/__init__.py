"""The findings of one series as a report: what it holds, and its words."""
