"""From a statement to the index that it needs, or to why the one that it has is not used.

    text ─ parse ─▶ tree ─ conditions ─▶ Blocks ─ optimizer ─▶ indexes ─┬─ adviser ─▶ IndexAdvice
                                            └──── unused ────▶ reasons ─┘

All of it is pure. Only `parse` and `conditions` know sqlglot, and `adviser` imports them when first asked.
"""
