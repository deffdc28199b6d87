"""A model's evidence as rich text for the opinion panel."""

import html

from viewer.opinion.card import Card, Evidence
from viewer.opinion.wording import metric_rows, metric_subject
from viewer.render import theme


def metric_table(card: Card, evidence: Evidence, prior: float | None) -> str:
    """As HTML."""
    rows, subject = metric_rows(card, evidence, prior), metric_subject(card)
    muted = f'style="color: {theme.MUTED}"'
    lines = [
        f'<tr><td colspan="2" {muted}>{html.escape(subject)}</td><td align="right" {muted}>95% interval</td></tr>'
    ]
    lines += [
        f'<tr><td>{html.escape(name)}</td><td align="right"><b>{value}</b></td><td align="right" {muted}>{note}</td></tr>'
        for name, value, note in rows
    ]
    return f'<table width="100%" cellspacing="0" style="font-size: 12px">{"".join(lines)}</table>'


def weakness_list(card: Card) -> str:
    """As HTML."""
    rows = (
        f"<tr><td>•&nbsp;</td><td>{html.escape(weakness)}</td></tr>" for weakness in card.wording.weaknesses
    )
    return f'<table cellspacing="3">{"".join(rows)}</table>'
