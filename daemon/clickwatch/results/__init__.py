"""The one reader that decides what a store means. Exports, the report and the dashboard only format its answers.

A `Selection` is a store at one moment, narrowed to a time range and some labels. The functions that take one give rows
in time order, in flat memory. A `Summary` holds a whole store's bins and clusters in memory, for pages and figures.
"""
