"""One sitting of practice: which question is up, what comes next, and the score.

It is plain data that JSON can hold. The page keeps it and sends it with each request, so that the
site can show a question before any Python has started.
"""

import random
from dataclasses import dataclass, field

from floatlab.checks.practice.catalogue import generators
from floatlab.checks.practice.problem import Problem, ProblemGenerator, pose

QUESTIONS_BETWEEN = 2  # before a missed one comes back: enough to forget its working


@dataclass
class Sitting:
    """Kinds of question go by their generators' names. `missed` has the seed of each miss."""

    lessons: list[int]
    seed: int
    current: str = ""
    answered: bool = False
    queue: list[str] = field(default_factory=list)
    missed: dict[str, int] = field(default_factory=dict)
    solved: list[str] = field(default_factory=list)
    tried: int = 0
    right: int = 0

    @property
    def generators(self) -> dict[str, ProblemGenerator]:
        return {name: each for n in self.lessons for name, each in generators(n).items()}

    @property
    def problem(self) -> Problem:
        return pose(self.generators[self.current], self.seed)

    @property
    def lesson(self) -> int:
        """The lesson that the current question comes from."""
        return next(number for number in self.lessons if self.current in generators(number))

    def record(self, right: bool) -> None:
        self.answered = True
        self.tried += 1
        self.right += right
        self.solved = [name for name in self.solved if name != self.current]
        if right:
            self.solved.append(self.current)
            self.missed.pop(self.current, None)
        else:
            self.missed[self.current] = self.seed
            self._bring_back()

    def advance(self, seed: int) -> None:
        """Go to the next question, with numbers from `seed`."""
        self.seed = seed
        self._refill()
        self.current, self.answered = self.queue.pop(0), False
        if self.current in self.missed:
            seen = pose(self.generators[self.current], self.missed[self.current])
            while self.problem.text == seen.text:
                self.seed += 1

    def _bring_back(self) -> None:
        self._refill()
        self.queue = [name for name in self.queue if name != self.current]
        # If every miss came straight back, three hard questions would keep all the others out.
        self.queue.insert(QUESTIONS_BETWEEN * len(self.missed), self.current)

    def _refill(self) -> None:
        """One lesson starts in the order that it teaches. All other rounds are shuffled."""
        if len(self.queue) >= QUESTIONS_BETWEEN:
            return
        names = [name for name in self.generators if name not in (self.current, *self.queue)]
        if self.current or len(self.lessons) > 1:
            random.Random(self.seed).shuffle(names)
        self.queue += names
