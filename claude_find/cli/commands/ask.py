"""`ask QUESTION…`"""

from claude_find.app import App, FilterOptions
from claude_find.ask.answer import Asker, Question
from claude_find.ask.present import best_turns_only, present
from claude_find.errors import FAILED, UserError
from claude_find.search.consent import doubtful_exclusions
from claude_find.search.pipeline import choose_mode
from claude_find.search.ranking import ClaudeOptions
from claude_find.status import SessionStatus
from claude_find.term.terminal import print_json, tell
from index.library import Request, check_length


def run(
    app: App,
    words: list[str],
    filters: FilterOptions,
    claude: ClaudeOptions,
    llm: bool,
    mode: str,
    json: bool,
    show_prompt: bool,
) -> int:
    text = " ".join(words)
    check_length(text)
    asker = Asker(app, claude)
    if llm and text.strip() and not show_prompt and not doubtful_exclusions(app):
        asker.prepare()
    app.refresh()
    question = Question(app, Request(text, app.filters(filters), mode=choose_mode(mode, app)))
    if not question.text:
        raise UserError("bad_argument", "Give a question, as in: claude-find ask why did we drop redis")
    if show_prompt:
        return _show_prompt(asker, question, app, json)
    if not json:
        return present(question, app, asker if llm else None)
    for_script = not app.settings.is_inside_agent
    answer = asker.answer(question) if llm else best_turns_only(question, app, for_script)
    app.tell(answer.notices)
    print_json(answer.document(SessionStatus(app)))
    return 0 if answer.sources else FAILED


def _show_prompt(asker: Asker, question: Question, app: App, as_json: bool) -> int:
    answer, prompt = asker.first_prompt(question)
    app.tell(answer.notices)
    if as_json:
        print_json({"prompt": prompt.render() if prompt else ""})
    elif prompt:
        print(prompt.render())
    if not prompt:
        tell("For this question, nothing is sent to Claude.")
    return 0 if answer.sources else FAILED
