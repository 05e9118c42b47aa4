"""Running a student's code in a process that can change nothing but its own scratch folder."""
