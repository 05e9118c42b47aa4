"""`floatlab marks`: marking in a spreadsheet.

`items` lists what can be marked. `writing` makes a sheet of those, and `reading` gives its rows
as they were typed. `storing` checks each against the gradebook, and stores all or none.
"""
