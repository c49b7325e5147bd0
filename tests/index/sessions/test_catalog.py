import shutil


def test_of_two_copies_the_one_whose_directory_exists_is_the_record(home, chat, cli):
    present = chat("the importer", directory=home)
    chat("the importer", directory="/work/gone", session_id=present.id)
    assert [record["directory"] for record in cli("timeline", "--json").json["results"]] == [str(home)]


def test_one_id_in_two_homes_is_one_record(home, chat, find):
    transcript = chat("the importer")
    copy = shutil.copytree(home / ".claude", home / "copy")
    assert find("importer", "--claude-home", home / ".claude", "--claude-home", copy) == [transcript.id]


def test_sessions_are_listed_by_their_last_message_and_not_by_mtime(chat, find):
    older, newer = chat("the importer"), chat("the exporter")
    older.named("touched later")
    assert find() == [newer.id, older.id]


def test_sessions_that_name_each_other_as_parent_are_both_found(session, find):
    one, other = session(), session(directory="/work/blog")
    one.user("the importer", forkedFrom={"sessionId": other.id})
    other.user("the importer", forkedFrom={"sessionId": one.id})
    assert sorted(find("importer")) == sorted([one.id, other.id])


def test_a_subagent_s_files_count_for_its_parent(chat, session, find):
    parent = chat("the importer")
    subagent = session(session_id=parent.id, directory="/work/elsewhere").write("/work/shop/cart.py")
    (folder := parent.path.with_suffix("") / "subagents").mkdir(parents=True)
    subagent.path.rename(folder / "agent-a1.jsonl")
    assert find("--file", "cart.py") == [parent.id]
