"""Rows and columns, from text, workbooks, SPSS and Stata."""
