"""Stands in for the terminal of a bring-up."""

from robot_io.bringup.guide.owner import Dialogue


class Script(Dialogue):
    """Agrees to everything. `acts` has what to do, or to answer, when some words come up."""

    def __init__(self, acts=None):
        self.said = []
        self._acts = acts or {}

    def is_live(self):
        return True

    def tell(self, text):
        self.agrees(text)

    def wait(self, request, drawing=""):
        self.agrees(request)

    def agrees(self, question, drawing=""):
        self.said.append(question)
        answers = [act() for words, act in self._acts.items() if words in question]
        return not any(answer is False for answer in answers)
