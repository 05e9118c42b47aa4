"""Quizzes from the practice generators: papers for a room, and banks for a course site."""
