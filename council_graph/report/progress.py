"""Progress as plain lines, for logs and pipes."""

from council_graph.debate.events import CouncilEvent
from council_graph.report.phrases import lookup_text
from council_graph.report.text import one_line
from council_graph.report.transcript import step_title


def progress_lines(event: CouncilEvent) -> list[str]:
    return [one_line(line) for line in _lines(event)]


def _lines(event: CouncilEvent) -> list[str]:
    if event["type"] == "council.convened":
        setup = f"Mode: {event['mode']}. Depth: {event['depth']}. Topic: {one_line(event['question'], 120)}"
        return [f"Council convened (run {event['run_id']}). {setup}"]
    if event["type"] == "council.searching":
        return [f"Searching: {query}" for query in event["queries"]]
    if event["type"] == "council.seated":
        seats = [f"Member {seat['id']}: {seat['name']}. {seat['background']}" for seat in event["members"]]
        proposal = [f"Proposal: {event['proposal']}"] if event["proposal"] else []
        return [
            *seats,
            *proposal,
            *(f"Option {option['id']}: {option['label']}" for option in event["options"]),
        ]
    if event["type"] == "council.step":
        return [f"{step_title(event['title'], event['round'])} ({', '.join(event['members'])})"]
    if event["type"] == "council.turn":
        turn = event["turn"]
        said = [turn["stance"], turn["confidence"] and f"confidence {turn['confidence']}/10"]
        outcome = (
            ", ".join(filter(None, said)) or "spoke"
            if turn["status"] == "ok"
            else f"no response: {turn['error']}"
        )
        return [f"{turn['member']}: {outcome}"]
    if event["type"] == "council.lookup":
        return [f"{event['member']}: {lookup_text(event['tool'], event['input'])}"]
    return [f"Note: {event['text']}"]
