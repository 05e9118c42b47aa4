"""The broken programs, in one file for each exercise. These files hold the answers."""
