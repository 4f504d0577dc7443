"""How far to trust a classifier's answers, and which rows to look at next.

It works from scores alone, whatever gave them.
"""
