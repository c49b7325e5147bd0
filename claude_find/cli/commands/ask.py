"""`ask QUESTION…`"""

from msgspec import Struct

from claude_find.app import App, FilterOptions
from claude_find.ask.answer import Asker, Question
from claude_find.ask.present import best_turns_only, present, waiting_on_stderr
from claude_find.errors import FAILED, UserError
from claude_find.search.consent import ask_about_other_agents, doubtful_exclusions
from claude_find.search.pipeline import choose_mode
from claude_find.search.ranking import ClaudeOptions
from claude_find.status import SessionStatus
from claude_find.term.terminal import print_json, tell
from claude_find.views.results import Reporter
from index.library import Request, check_length


class Args(Struct, kw_only=True):
    question: list[str] = []
    filters: FilterOptions
    claude: ClaudeOptions
    llm: bool
    mode: str
    json: bool
    show_prompt: bool


def run(args: Args, app: App) -> int:
    text = " ".join(args.question)
    check_length(text)
    asker, reporter = Asker(app, args.claude), Reporter(app)
    if args.llm and text.strip() and not args.show_prompt and not doubtful_exclusions(app):
        asker.prepare()
    app.refresh()
    question = Question(app, Request(text, app.filters(args.filters), mode=choose_mode(args.mode, app)))
    if not question.text:
        raise UserError("bad_argument", "Give a question, as in: claude-find ask why did we drop redis")
    if args.show_prompt:
        return _show_prompt(asker, question, reporter, args.json)
    if args.llm:
        if not args.json:
            ask_about_other_agents(app)
        answer = asker.answer(question, waiting_on_stderr(app, reporter))
    else:
        answer = best_turns_only(question, app, for_script=args.json and not app.settings.is_inside_agent)
    if not args.json:
        return present(answer, app, reporter)
    reporter.tell(answer.notices)
    print_json(answer.document(SessionStatus(app)))
    return 0 if answer.sources else FAILED


def _show_prompt(asker: Asker, question: Question, reporter: Reporter, as_json: bool) -> int:
    answer, prompt = asker.first_prompt(question)
    reporter.tell(answer.notices)
    if as_json:
        print_json({"prompt": prompt.render() if prompt else ""})
    elif prompt:
        print(prompt.render())
    if not prompt:
        tell("For this question, nothing is sent to Claude.")
    return 0 if answer.sources else FAILED
