"""What a typed query means."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.support.checks import seeded


class TestKeys:
    def test_more_keys_rank_higher(self, chat, find):
        both, one = chat("a CODEOWNERS file for all repos"), chat("codeowners codeowners codeowners")
        chat("something else")
        assert find("codeowners,repos") == find("codeowners, repos") == [both.id, one.id]

    @pytest.mark.parametrize("key", ["repo", "repositories", "reposs", "epos", "codebase"])
    def test_a_key_is_a_whole_word_without_stems_or_repair(self, chat, find, key):
        chat("list all repos")
        assert find(f"{key},nothing") == []

    @pytest.mark.parametrize(
        ("key", "holder", "other"),
        [
            ("the", "fix the build", "fix theme"),
            (".env", "load .env first", "load env first"),
            ("DL-316", "see dl-316.", "see DL 316 and DL-3160"),
            ("v1.2", "tag v1.2", "tag v1 2 and v1.23"),
            ("c++", "port it to C++ now", "port it to C now"),
            ("src/cart.py", "open src/cart.py", "open cart.py in src"),
            ("repos.", "list repos", "list reports"),
            ("repos-", "list repos", "list reports"),
            ("日本", "日本語に翻訳", "本日は晴れ"),
            ("=>", "use => here", "use = here"),
        ],
    )
    def test_a_key_is_matched_literally(self, chat, find, key, holder, other):
        wanted, _ = chat(holder), chat(other)
        assert find(f"{key},nothing") == [wanted.id]

    def test_a_comma_in_a_sentence_is_prose(self, chat, find):
        transcript = chat("Setting Grafana alerts")
        assert find("we set up grafana, then alertmanager") == [transcript.id]

    def test_keys_that_match_nothing_are_named(self, chat, search):
        chat("list all repos")
        assert "walrus" in search("repos,walrus")["notes"][0]


class TestProse:
    def test_stop_words_go(self, chat, find):
        transcript, _ = chat("webhook retries"), chat("what was it that we did with the importer")
        assert find("what was it that we did with the webhook") == [transcript.id]

    @pytest.mark.parametrize("query", ["to be or", "what is this", "who"])
    def test_stop_words_stay_when_nothing_else_is_left(self, chat, find, query):
        transcript, _ = chat("Who said to be or not to be, and what is this?"), chat("this is not what to do")
        assert find(query)[0] == transcript.id

    def test_stop_words_alone_need_not_be_in_the_order_typed(self, chat, find):
        transcript, _ = chat("explain where and having in SQL"), chat("webhook retries")
        assert find("having where") == [transcript.id]

    @pytest.mark.parametrize("query", ['"connection pool"', "“connection pool”", 'the "Connection Pool" size'])
    def test_a_quoted_phrase_is_strongly_favoured(self, chat, find, query):
        phrase = chat("Among many other things today we should look at the connection pool")
        words = chat("pool size and connection size: pool the connection", "The pool has a connection.")
        assert find(query) == [phrase.id, words.id]

    @pytest.mark.parametrize(
        "error",
        [
            "TypeError: Cannot read properties of undefined (reading 'map')",
            'error: unknown option "--no-verify" at file:///work/a.js:12:7',
            "error[E0382]: borrow of moved value: `cart`",
            'unterminated string "abc near line 3',
            "--force: not allowed with argument -n/--dry-run",
            "Traceback:\n  File \"a.py\", line 1\n\x1b[31mKeyError\x1b[0m: 'sku'",
            "Invalid config agent:undefined at startup",
            "Bad request since:null is not a cursor",
            "ENOENT cannot open file:/var/run/app.sock for reading",
            "std::vector<int>::at: __n (which is 5) >= this->size()",
            "token expired 3 days ago",
        ],
    )
    def test_a_pasted_error_finds_its_session(self, chat, find, error):
        transcript = chat("Run it").tool("Bash", {"command": "make"}, f"building\n{error}\nstopped")
        chat("An error in the value of an option")
        assert find("--", error)[0] == transcript.id

    @pytest.mark.parametrize(
        ("token", "other"),
        [
            (".env", "env env: the env of the env"),
            ("claude-find", "claude find: let claude find it"),
            ("v1.2", "v1 2 v1.2.3 v1.20"),
            ("DL-316", "DL-31 DL-3160 DL 316"),
            ("snake_case", "snake case: a snake in a case"),
        ],
    )
    def test_an_exact_token_ranks_first(self, chat, find, token, other):
        exact, _ = chat(f"Among many other things we looked at {token}."), chat(other, other)
        assert [find(query)[0] for query in (token, f"{token}.", f"{token}-", f"about {token.upper()}")] == [
            exact.id
        ] * 4

    @pytest.mark.parametrize(("key", "other"), [("v1.2", "v1.2.3"), (".env", ".env.local"), ("1.2", "3.1.2")])
    def test_a_key_as_such_beats_the_start_or_end_of_a_longer_token(self, chat, find, key, other):
        both = chat(f"{other} and a walrus")
        exact, longer = chat(f"Among many other things we looked at {key}."), chat(other, other)
        assert find(f"{key},walrus") == [both.id, exact.id, longer.id]

    @pytest.mark.parametrize(("said", "query"), [("I bought a bike", "buy"), ("we flew home", "flying")])
    def test_an_irregular_verb_is_found_and_shown(self, chat, search, said, query):
        chat(f"{'Some filler first. ' * 30}{said}")
        assert said in search(query)["results"][0]["excerpts"][0]["text"]

    def test_words_about_remembering_count_for_less_than_the_topic(self, chat, find):
        bike = chat("Which lock suits my bike?")
        chat("Remind me to renew the passport, as discussed in our conversation")
        assert find("remind me of the conversation where we discussed the bike")[0] == bike.id

    def test_an_error_in_the_middle_of_long_output_is_found(self, chat, find):
        error, noise = "Error: listen EADDRINUSE: address already in use :::3000", "compiled one more unit\n" * 200
        transcript = chat("start it").tool("Bash", {}, f"{noise}{error}\n{noise}")
        chat("the address is already in use")
        assert find(error)[0] == transcript.id

    @pytest.mark.parametrize(
        "error", ["ERROR file:main.py line:3 bad syntax", "remote branch:release not found", "agent:builder has died"]
    )
    def test_a_pasted_message_that_seems_to_hold_a_filter_is_found(self, chat, find, error):
        transcript = chat("start it").tool("Bash", {}, error)
        assert find(error) == [transcript.id]

    def test_a_filter_that_leaves_nothing_is_named(self, chat, search):
        chat("webhook retries")
        found = search("webhook retries branch:release")
        assert (found["results"], "branch:release" in found["notes"][0]) == ([], True)

    @pytest.mark.parametrize(("typed", "query"), [("Łódź", "lodz"), ("Ørsted", "orsted"), ("coeur", "cœur")])
    def test_letters_with_strokes_and_ligatures_match_plain_ones(self, chat, search, typed, query):
        transcript = chat(f"the office in {typed}")
        found = search(query)
        assert ([result["session_id"] for result in found["results"]], found["notes"]) == ([transcript.id], [])

    def test_a_pair_that_spans_two_chinese_words_is_not_reported_as_unmatched(self, chat, search):
        chat("数据库的内存泄漏")
        found = search("数据库内存泄漏")
        assert (found["results"][0]["unmatched_words"], "Matched nothing" in str(found["notes"])) == ([], False)

    def test_a_prompt_may_talk_about_the_client_s_tags(self, chat, typed):
        prompt = "How do I parse <task-notification>hello</task-notification> tags?"
        assert typed(chat(prompt)) == [prompt]

    def test_symbols_alone_are_searched_for(self, chat, find):
        transcript, _ = chat("what does ?? do 🎉"), chat("what does it do?")
        assert find("??") == find("🎉") == [transcript.id]

    def test_a_query_that_matches_nothing_says_so(self, chat, cli):
        chat("webhook retries")
        run = cli("search", "--no-llm", "--json", "walrus narwhal")
        assert (run.code, run.ids) == (1, [])
        assert "None of the query's words" in run.err

    def test_an_excluded_word_leaves_its_sessions_out(self, chat, find):
        kept = chat("webhook retries for stripes")
        chat("webhook retries").tool("Bash", {}, "Stripe said no")
        assert find("webhook", "--exclude", "stripe") == find("--exclude", "stripe") == [kept.id]


class TestFilters:
    @pytest.mark.parametrize(
        "word", ["project:shop", "project:/work/shop", "branch:hooks", "file:src/cart.py", "until:2026-03-02"]
    )
    def test_a_filter_in_the_query_does_what_its_flag_does(self, chat, session, find, word):
        wanted = chat("webhook", directory="/work/shop/.claude/worktrees/a", branch="hooks").write("/w/src/cart.py")
        other = session("/work/shopping", at=wanted.time.replace(day=20))
        other.turn("webhook webhook").write("/w/minisrc/cart.py").turn("webhook")
        name, value = word.split(":")
        assert find(f"webhook {word}", "--limit", 1) == find("webhook", f"--{name}", value) == find(word) == [wanted.id]

    @pytest.mark.parametrize(("word", "accepted"), [("agent:clippy", "codex"), ("since:soon", "yesterday")])
    def test_a_wrong_value_is_named_with_the_accepted_forms(self, chat, cli, word, accepted):
        chat("webhook")
        run = cli("search", "--no-llm", "--json", f"webhook {word}")
        assert run.code == 2
        assert word.partition(":")[2] in run.json["detail"]
        assert accepted in run.json["detail"]

    def test_a_branch_that_the_session_has_left_counts(self, chat, search):
        transcript = chat("webhook", branch="hooks")
        transcript.branch = "main"
        transcript.turn("merge it")
        assert [result["branch"] for result in search("branch:hooks")["results"]] == ["main"]

    @pytest.mark.parametrize("output", ["The user doesn't want to proceed with this tool use.", "String not found"])
    def test_a_write_that_was_refused_or_failed_changed_no_file(self, chat, find, output):
        earlier, never = chat("webhook").write("/w/cart.py"), chat("webhook")
        for transcript in (earlier, never):
            call = {"type": "tool_use", "id": "1", "name": "Edit", "input": {"file_path": "/w/cart.py"}}
            transcript.raw(transcript.line("assistant", [call]))
            transcript.user([{"type": "tool_result", "tool_use_id": "1", "content": output, "is_error": True}])
        assert find("--file", "cart.py") == [earlier.id]


class TestArtifacts:
    def test_writing_the_file_beats_talking_more_about_its_topic(self, chat, search):
        writer = chat("write up how we do the rollout").write("/p/docs/rollout-plan.md")
        chat("the rollout is stuck, roll back the rollout", "The rollout was rolled back; see the config file.")
        chat("bump the version in that file").write("/p/CHANGELOG.md")
        for topic in ("importer", "billing", "footer"):
            chat(f"move the {topic} to a file of its own")
        first, *others = search("the markdown file about the rollout")["results"]
        assert (first["session_id"], [path for result in others for path in result["files"]]) == (writer.id, [])

    @pytest.mark.parametrize(
        ("query", "path"), [("my notes.md", "/p/my notes.md"), ("the csv of sales", "/p/data.csv")]
    )
    def test_a_name_with_spaces_and_a_bare_kind(self, chat, search, query, path):
        chat("Write down the sales").write(path).write("/p/sales.html")
        assert search(query)["results"][0]["files"] == [path]

    @pytest.mark.parametrize(
        "query", ["the md file we wrote about the rollout", "rollout-plan.md", "the rollout doc", "rollout markdown"]
    )
    def test_the_session_that_wrote_the_file_leads_with_it(self, home, chat, search, query):
        path = str(home / "plans" / "rollout-plan.md")
        writer = chat("Plan the rollout").write(path).write(home / "notes.md").write(home / "deploy.py")
        chat("Plan the rollout").tool("Read", {"file_path": path})
        first, second = search(query)["results"]
        assert (first["session_id"], first["files"], second["files"]) == (writer.id, [path], [])

    def test_naming_a_file_does_not_overrule_the_topic(self, chat, find):
        topic = chat("The package.json build runs out of heap")
        chat("Add a lint script to package.json").write("/p/package.json")
        assert find("package.json heap")[0] == topic.id

    def test_a_result_says_whether_its_files_exist(self, home, chat, search):
        here, gone = home / "rollout-a.md", home / "rollout-b.md"
        here.touch()
        chat("Plan the rollout").write(here).write(gone)
        [result] = search("the md file about the rollout")["results"]
        assert (result["files"], result["missing_files"]) == ([str(here), str(gone)], [str(gone)])


def test_the_length_limit_is_stated(chat, cli):
    transcript = chat("webhook retries")
    longest = ("webhook " + " ".join(f"word{number}.x" for number in range(2000)))[:10_000]
    refused = cli("search", "--no-llm", "--json", longest + "x")
    assert cli("search", "--no-llm", "--json", longest).ids == [transcript.id]
    assert (refused.code, "10,000" in refused.json["detail"]) == (2, True)


PIECES = [
    *"\"',.-_:*\\([ \n\0\x1b\ud800İßǅ½ﬁ…\u0301\u200d日のש🎉",
    *("webhook", "getUserName", "the", "v1.2", "md file", "last week", "1b6f", "x" * 70),
    *("agent:", "since:", "file:", "project:", "project:/", "file:~"),
]


def test_no_string_crashes_a_search(chat, cli):
    chat("webhook getUserName v1.2 İstanbul straße 日本の שלום ½ ﬁle… 🎉").write("/work/shop/notes.md")
    chat("the other webhook")

    @seeded(150)
    @given(st.text() | st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
    @example("project:/\0")
    @example("file:~\0")
    @example('"\u0301"')
    @example("\u0301,webhook")
    def check(query):
        run = cli("search", "--no-llm", "--print", "--", query)
        assert run.code == 0 if run.out else run.err
        assert "\x1b" not in run.out + run.err

    check()
