"""Scripted debates that read like real ones, in every mode: a split, a move, a drop, a silence, a dissent."""

import re

from scripted import ScriptedModel

from council_graph import convene

MODES = ("deliberate", "brainstorm", "review", "vote", "roundtable", "duel", "examine")
QUESTION = "Should we move our booking service from SQLite to Postgres before the summer season?"
NOTES = """# Booking service
Peak load last August was 38 writes per second.
We saw 14 lock timeouts in August, all during the nightly export.
Two engineers run the service, and neither has operated Postgres.
The Marlow contract adds 120 hotels from 1 June.
"""
PAGE = {
    "title": "Write-ahead logging",
    "url": "https://docs.example/wal",
    "content": "In WAL mode readers do not block writers. There is one writer at a time.",
    "published_date": "2026-03-02",
}
FACTS = "The load test ran on Tuesday: with WAL on, writes stalled at 70 per second."
CAST = [
    ("Ines Carvalho", "Took two booking platforms through their first big contract."),
    ("Tom Adeyemi", "Has led the reviews of four failed database migrations."),
    ("Mei Tanaka", "Runs databases for a travel firm with a team of three."),
    ("Jonas Berg", "Manages the front desk of a 90-room seaside hotel."),
    ("Leila Haddad", "Plans runway works at a regional airport."),
    ("Omar Reyes", "Prices infrastructure for early companies."),
    ("Hana Novak", "Writes load tests for payment systems."),
]
# For each seat: its stance and confidence in three rounds, and what it says in each.
COURSES = [
    [(0, 8), (1, 5), (1, 6)],
    [(1, 7), (1, 8), (1, 9)],
    [(1, 6), (1, 7), (1, 8)],
    [(0, 7), (0, 6), (0, 4)],
    [(0, 5), (1, 6), (1, 7)],
]
ARGUMENTS = [
    [
        "The Marlow contract triples your hotels in one day. A migration is cheapest while the data is small, "
        "and spring is the last quiet stretch you will get this year.\nMove now, and rehearse the cut-over twice.",
        "I read the timeouts as a sign of load. They all fall inside the export, so they say nothing about growth.",
        "Staying is right for this summer, provided that someone measures the ceiling before Marlow does.",
    ],
    [
        "Every timeout happened during the nightly export. That is one long read holding a lock, and a new "
        "database is a costly way to fix a cron job.",
        "The case for moving assumes that more hotels means more contention. Nobody has measured it.",
        "A failed cut-over in May loses bookings for certain. A slow August is only a guess.",
    ],
    [
        "Two engineers who have never run Postgres need about five weeks, with backups and failover. "
        "Turning on `journal_mode=WAL` takes an afternoon.",
        "Managed hosting removes the patching. It does not remove the rewriting of queries or the cut-over.",
        "Spend two days on a load test. It is the cheapest fact on the table, and it settles the matter.",
    ],
    [
        "When a booking hangs, I have a guest at the desk and a queue behind her. Fourteen failures is fourteen "
        "apologies, and next summer there will be more of us.",
        "Night is not quiet for a hotel: late flights land just when your export runs.",
        "I still would move, though I can no longer point to a failure that the small fix would miss.",
    ],
    [
        "Airports resurface a runway in the low season, before they must. Do heavy work when closing is cheap.",
        "We also never dig up a runway to fix one light. The fault here is local, so the repair should be.",
        "Book the autumn slot today. Work that is put off with no date does not get done.",
    ],
]
CRUXES = [
    "A load test that stalls below 115 writes per second.",
    "One lock timeout outside the export window.",
    "A need for a second application server before October.",
    "A month with no failed booking at three times today's traffic.",
    "Evidence that autumn will be no quieter than spring.",
]
EVIDENCE = [
    ("The load is about to grow.", "S1", "The Marlow contract adds 120 hotels from 1 June"),
    ("The failures have one cause.", "S1", "14 lock timeouts in August, all during the nightly export"),
    ("Three times 38 is about 115 writes per second.", "calculation", None),
    ("Guests already notice.", "S1", "guests complained about failed bookings every week"),
    ("Airports schedule resurfacing for the low season.", "memory", None),
]
FINDINGS = [
    ("Nobody has measured the write ceiling, and Marlow triples the load.", "critical", None),
    ("The nightly export blocks every booking while it runs.", "major", "all during the nightly export"),
    ("Nobody on the team has restored a Postgres backup.", "minor", "neither has operated Postgres"),
    ("SQLite loses data when two guests book at once.", "major", None),
    ("One batch job can stop the whole service.", "major", None),
]
RULINGS = [
    {"finding": "F1", "status": "upheld", "reason": "No source gives a ceiling."},
    {"finding": "F2", "status": "upheld"},
    {"finding": "F4", "status": "refuted", "reason": "The second write waits or fails; none is lost."},
    {"finding": "F5", "status": "merged", "merged_into": "F2"},
]
SECTIONS = {
    "threads": ["Export from a snapshot, so bookings never wait.", "Replay August at three times the speed."],
    "changes": [
        "Run the export on a snapshot.",
        "Add a load test to the plan.",
        "Name a rollback owner (optional).",
    ],
    "protect": ["One file and one server: two people can run it."],
    "still_fails": ["There is still no failover if the server dies."],
    "agreement": ["The export causes today's failures.", "The write ceiling is unknown."],
    "tension": [
        "Pay for a migration while it is cheap, or keep five weeks and risk a forced move in August."
    ],
    "shared_risks": ["A cut-over that slips into June.", "A write ceiling first met in production."],
    "shared_concerns": ["Two engineers cannot migrate and onboard Marlow at once."],
    "disagreements": ["Whether one failed booking a night is tolerable: a matter of values."],
    "assumptions": ["Move: the team learns Postgres in five weeks.", "Stay: writes hold at 115 a second."],
    "path": [
        "Run the load test first. If it passes, stay until October; if it fails, start the move that week."
    ],
}


def cited(claim, source, quote):
    return {"claim": claim, "source": source, "quote": quote}


class Script:
    """`silent` is the (seat, round) that gives no answer."""

    def __init__(self, silent=None):
        self.silent, self.seats = silent, []

    def listen(self, event):
        if event["type"] == "council.seated":
            self.seats = [seat["id"] for seat in event["members"]]

    def __call__(self, call):
        fields = call.schema["properties"]
        if "domain" in fields:
            return self.framing(fields)
        if "queries" in fields:
            return {
                "queries": ["SQLite WAL write limit", "Postgres migration time", "hotel booking peak load"]
            }
        if "contested" in fields:
            return {
                "findings": [{"text": "With WAL on, a long read no longer blocks writes.", "source": "W1"}],
                "contested": ["How many writes a second one file sustains."],
                "unknown": ["How Marlow's traffic is spread over the day."],
            }
        if "summary" in fields:
            return self.verdict(fields)
        if "text" in fields:
            return {
                "text": "The council treats a failed booking as a statistic. If the load test flatters the "
                "system, hotels will find out in their busiest week, when you can least afford to move."
            }
        if "findings" not in fields:
            return {
                "argument": "About two days.\nReplay August's log at three times the speed, with the export running.",
                "evidence": [
                    cited("This is the load to multiply.", "S1", "Peak load last August was 38 writes")
                ],
            }
        return self.turn(call, fields)

    def framing(self, fields):
        people = [{"name": name, "background": background} for name, background in CAST]
        traits = {"expertise": "Databases", "approach": "Asks for numbers.", "bias": "Prefers small steps."}
        return {
            "domain": "Hotel booking infrastructure",
            "category": "architecture",
            "neutral_question": "Which database should the booking service use this summer?",
            "concerns": ["Will it survive the Marlow launch?"],
            "ballot": "proposal",
            "proposal": "Move the booking service to Postgres before 1 June.",
            "options": ["Move to Postgres now", "Stay on SQLite and fix the export", "Run both for a season"],
            "cast": dict(zip(fields.get("cast", {}).get("properties", []), people, strict=False)),
            "personas": [
                person | traits for person in people[: fields.get("personas", {}).get("minItems", 0)]
            ],
        }

    def turn(self, call, fields):
        place = self.seats.index(call.member)
        seat, when = place % 5, min(max(call.round, 1), 3) - 1
        if (place, call.round) == self.silent:
            return "I would rather not say."
        stances = fields.get("stance", {}).get("enum", [None, None])
        side, confidence = COURSES[seat][when]
        text, severity, quote = FINDINGS[seat]
        said = {
            "steel_man": "Moving now buys years of headroom at the lowest price it will ever have.",
            "argument": ARGUMENTS[seat][when],
            "evidence": [cited(*EVIDENCE[seat])],
            "findings": [] if when else [{"text": text, "severity": severity, "quote": quote}],
            "assumptions": ["Marlow's hotels book like the present ones: compare one week of logs."],
            "proposal": "Export from a snapshot, then replay August at three times the speed.",
            "stance": stances[side],
            "confidence": confidence,
            "crux": CRUXES[seat],
        }
        if "crux_met" in fields:
            moves = seat != 3
            return said | {
                "argument": f"Seventy writes a second is short of what June needs. {ARGUMENTS[seat][0][:60]}…",
                "evidence": [cited("The ceiling is too low.", "S2", "writes stalled at 70 per second")],
                "findings": [],
                "crux_met": seat in (0, 2),
                "stance": stances[0],
                "confidence": 9 - seat,
                "changed_by": "S2" if moves else None,
                "change_reason": "The test stalled well below the summer's load." if moves else None,
            }
        if when == 1 and seat in (0, 4) and "changed_by" in fields:
            causes = [cause for cause in enum_of(fields["changed_by"]) if re.fullmatch(r"T\d+", cause)]
            reason = ["The timeouts come from the export, not from load.", "The fault is local."][seat > 0]
            said |= {"changed_by": min(set(causes) & set(call.peers), default="S1"), "change_reason": reason}
        return said

    def verdict(self, fields):
        turns = fields["reasons"]["items"]["properties"]["turns"]["items"]["enum"]
        stances = enum_of(fields["recommendation"]) if "recommendation" in fields else None
        raised = enum_of(fields["rulings"]["items"]["properties"]["finding"]) if "rulings" in fields else []
        said = {
            "rulings": [{"reason": None, "merged_into": None} | r for r in RULINGS if r["finding"] in raised],
            "reasons": [
                {
                    "text": "All 14 timeouts came from the export, which a snapshot fixes in a day.",
                    "turns": turns[1:2],
                },
                {
                    "text": "A first migration would take five of the nine weeks left before June.",
                    "turns": turns[-2:],
                },
            ],
            "evidence": [cited(*EVIDENCE[1]), cited("A migration takes five weeks.", "assumption", None)],
            "insight": "You have a locking problem that looks like a scaling problem.",
            "concerns": {"C1": "Probably, but only a load test at 115 writes per second will show it."},
            "sections": {key: SECTIONS[key] for key in fields.get("sections", {}).get("properties", [])},
            "summary": "Stay on SQLite this summer: fix the export now, load-test it, and plan the move for October."
            if stances
            else "Moving now buys headroom for five weeks' work; staying keeps those weeks and bets on a load test.",
            "outcome": "decided",
            "recommendation": stances and stances[1],
            "confidence": 8,
            "would_overturn": "A load test that stalls below 115 writes per second.",
            "next_steps": [
                "This week, turn on WAL and run the export on a snapshot.",
                "By 15 April, replay August's traffic at three times the speed.",
            ],
        }
        if "stands" not in fields:
            return said
        return said | {
            "stands": False,
            "what_changed": "The load test stalled at 70 writes per second, and June needs 115.",
            "summary": "Start the move to managed Postgres this week.",
            "recommendation": stances and stances[0],
            "reasons": [{"text": "The measured ceiling is below the summer's load.", "turns": turns[:1]}],
        }


def enum_of(schema):
    return [value for choice in schema.get("anyOf", [schema]) for value in choice.get("enum", []) if value]


def arguments_for(script):
    return {"model": ScriptedModel(script), "on_event": script.listen}


def debate(mode="deliberate", *, silent=None, **more):
    sources = [{"name": "notes.md", "text": NOTES}]
    return convene(
        QUESTION,
        mode=mode,
        sources=sources,
        seed=1,
        search=lambda query: {"results": [PAGE]},
        **arguments_for(Script(silent)),
        **more,
    )
