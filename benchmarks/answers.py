"""The quality benchmark's part for `ask` and `recall`: is the quote that holds the answer among the chosen turns?"""

import os
import time
from pathlib import Path
from statistics import median
from unittest.mock import patch

import msgspec

from benchmarks import probes
from benchmarks.common import CLAUDE_FIND, print_table
from benchmarks.speed import in_turn, ratio, whole_search
from claude_find.app import App
from claude_find.ask.answer import Asker, Question, size_in_prompt
from claude_find.ask.sources import pack
from claude_find.mcp.answers import recall
from claude_find.search.pipeline import Search
from claude_find.search.ranking import ClaudeOptions
from index.library import Filters, Request


class LabelledQuestion(msgspec.Struct):
    question: str
    kind: str
    answer: str
    relevant: list[str]
    quote: str

    def is_in(self, texts: list[str]) -> bool:
        return any(" ".join(self.quote.split()) in " ".join(text.split()) for text in texts)


def read_questions(path: Path) -> list[LabelledQuestion]:
    return msgspec.json.Decoder(LabelledQuestion).decode_lines(path.read_bytes())


def measure_turns(app: App, questions: list[LabelledQuestion], environment: dict[str, str]) -> None:
    """Every source counts as allowed, as with rerank_also = ["*"]."""

    def choose(text: str) -> list[str]:
        question = Question(app, Request(text))
        return [source.text for source in pack(question.turns(), question.room, size_in_prompt)]

    def recalled(text: str) -> list[str]:
        return [turn["text"] for turn in recall(app, text, Filters(), [])["turns"]]

    found = [(each.kind, each.is_in(choose(each.question)), each.is_in(recalled(each.question))) for each in questions]
    rows = []
    for kind in [*sorted({each.kind for each in questions}), "all"]:
        group = [hits for own_kind, *hits in found if kind in (own_kind, "all")]
        rows.append([kind, str(len(group)), *(f"{sum(hits) / len(group):.0%}" for hits in zip(*group, strict=True))])
    print_table(["Kind", "Questions", "Quote in ask's first prompt", "Quote in recall's reply"], rows)

    texts = [each.question for each in questions]
    whole = in_turn(
        texts,
        ask=lambda text: probes.seconds([CLAUDE_FIND, "ask", "--no-llm", "--json", "--", text], environment),
        search=lambda text: whole_search(text, environment),
    )
    choosing, searching = [], []
    for text in texts:
        start = time.process_time()
        choose(text)
        middle = time.process_time()
        for row in Search(app, Request(text)).run().rows:
            assert row.hit
            row.hit.explain()
        choosing.append(middle - start)
        searching.append(time.process_time() - middle)
    rows = [
        ratio("`ask --no-llm`, whole process", whole["ask"], "a search", whole["search"]),
        ratio("Choosing the turns, its search included", median(choosing), "a search with excerpts", median(searching)),
    ]
    print_table(["Measure", "claude-find", "Compared with", "Ratio"], rows)


def measure_answers(app: App, questions: list[LabelledQuestion], options: ClaudeOptions, login: dict[str, str]) -> None:
    """With a real model. Whether an answer is right is for the reader, so each is printed beside its label."""
    rows = []
    for each in questions:
        question = Question(app, Request(each.question))
        with patch.dict(os.environ, login, clear=True):
            answer = Asker(app, options).answer(question)
        is_cited = any(citation.source.session.id in each.relevant for citation in answer.citations)
        said = answer.text or " ".join(notice.text for notice in answer.notices[-1:])
        rows.append([each.question, each.answer, said, "yes" if is_cited else "no"])
    cells = ([cell.replace("|", "\\|") for cell in row] for row in rows)
    print_table(["Question", "Label", "Answer", "Cites a relevant session"], cells)
    print(f"{sum(row[-1] == 'yes' for row in rows)} of {len(rows)} answers cite a relevant session\n")
