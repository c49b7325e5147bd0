"""A scripted answer to the re-rank's prompt, for the scripted `claude` and the stand-in API alike."""


def answer_to(prompt, scores, searches):
    """A name in `scores` is a key, or text in a session's line. With None for either list, the answer leaves it out."""
    import json

    lines = {json.loads(line)["key"]: line for line in prompt.splitlines() if line.startswith('{"key"')}
    answer = {}
    if scores is not None:
        answer["scores"] = [
            {"key": key, "reason": f"about {name}", "score": score}
            for name, score in scores.items()
            for key in ([name] if name in lines else [key for key, line in lines.items() if name in line])
        ]
    if searches is not None:
        answer["searches"] = list(searches)
    return answer
