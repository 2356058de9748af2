"""The rules that bind one turn: what it may see, what it must hold, and how it is marked."""

import random
from dataclasses import dataclass

from council_graph.debate.evidence import check_evidence, evidence_flags
from council_graph.debate.members import Member
from council_graph.debate.modes import Step
from council_graph.debate.record import Debate, HeldStep
from council_graph.debate.replies import TURN_FIELDS, UNSOURCED, Cited, Form, TurnReply
from council_graph.debate.result import NOTABLE_DROP, OTHER, RaisedFinding, Turn


def shuffled(turns: list[Turn], debate: Debate, reader: str) -> list[Turn]:
    """Each reader gets its own order within a step, so that no member is always read first."""
    order = random.Random(f"{debate.plan.seed}:{reader}").sample(turns, len(turns))
    place = {(held.round, held.step): n for n, held in enumerate(debate.steps_held)}
    return sorted(order, key=lambda turn: place[turn.round, turn.step])


@dataclass(frozen=True)
class Assignment:
    """What one member must do in the current step, and what it may read."""

    member: Member
    turn_id: str
    step: Step
    # The step whose instruction it follows: an opening, if it missed that.
    task: Step
    own: list[Turn]
    peers: list[Turn]
    challenger: bool
    owes_steel_man: bool
    debate: Debate

    @property
    def causes(self) -> list[str]:
        return [*sorted(turn.id for turn in self.peers), *(source.id for source in self.debate.quotable)]

    @property
    def last_stance(self) -> str | None:
        return next((turn.stance for turn in reversed(self.own) if turn.stance), None)

    @property
    def last_confidence(self) -> int | None:
        return next((turn.confidence for turn in reversed(self.own) if turn.confidence), None)

    @property
    def form(self) -> Form[TurnReply]:
        fields = set(TURN_FIELDS[self.step.reply])
        if OTHER not in self.debate.stances:
            fields.discard("alternative")
        if self.owes_steel_man:
            fields.add("steel_man")
        if self.last_confidence and "confidence" in fields:
            fields |= {"changed_by", "change_reason"}
        choices = {"stances": self.debate.stances, "sources": citable(self.debate), "causes": self.causes}
        return Form(TurnReply, frozenset(fields), choices)

    def changes_stance(self, reply: TurnReply) -> bool:
        return bool(reply.stance and self.last_stance and reply.stance != self.last_stance)

    def breaches(self, reply: TurnReply) -> list[str]:
        """Each gets one repair request, and is flagged if it remains."""
        drop = (self.last_confidence or 0) - reply.confidence if reply.confidence else 0
        explained = reply.changed_by in self.causes and reply.change_reason
        broken = {
            "no_evidence": not any(item.claim or item.quote for item in reply.evidence),
            "no_steel_man": self.owes_steel_man and not reply.steel_man,
            "unexplained_change": self.changes_stance(reply) and not explained,
            "unexplained_drop": drop >= NOTABLE_DROP and not reply.change_reason,
        }
        return [rule for rule, is_broken in broken.items() if is_broken]

    def record(self, reply: TurnReply) -> Turn:
        sources, asked = self.debate.checkable, self.debate.questions
        evidence = check_evidence(reply.evidence, sources, asked)
        findings = [
            RaisedFinding(
                text=raised.text,
                severity=raised.severity,
                fix=raised.fix or None,
                evidence=check_evidence(
                    [Cited(claim=raised.text, quote=raised.quote, file=raised.file)] if raised.quote else [],
                    sources,
                    asked,
                ),
            )
            for raised in reply.findings
            if raised.text
        ]
        cited = [*evidence, *(item for finding in findings for item in finding.evidence)]
        prose = [
            *(reply.argument, reply.steel_man, reply.crux, reply.alternative, reply.proposal),
            *(reply.change_reason, *(reply.assumptions or [])),
            *(text for finding in findings for text in (finding.text, finding.fix)),
        ]
        moved = self.changes_stance(reply) or reply.confidence != self.last_confidence
        return self._turn(
            status="ok",
            stance=reply.stance,
            confidence=reply.confidence,
            crux=reply.crux,
            argument=reply.argument,
            evidence=evidence,
            flags=[*self.breaches(reply), *evidence_flags(cited, prose, sources)],
            findings=findings,
            steel_man=reply.steel_man or None,
            alternative=reply.alternative if reply.stance == OTHER else None,
            changed_by=reply.changed_by
            if self.changes_stance(reply) and reply.changed_by in self.causes
            else None,
            change_reason=(reply.change_reason or None) if moved else None,
            proposal=reply.proposal,
            assumptions=reply.assumptions or [],
            crux_met=reply.crux_met,
        )

    def silence(self, error: str) -> Turn:
        return self._turn(status="no_response", error=error)

    def _turn(self, **said: object) -> Turn:
        place = {"id": self.turn_id, "member": self.member.id, "step": self.step.id, "title": self.step.title}
        round_number = self.debate.current_step.round
        return Turn.model_validate({**place, "round": round_number, "challenger": self.challenger, **said})


def citable(debate: Debate) -> list[str]:
    return [*(source.id for source in debate.quotable), *UNSOURCED]


def assign(debate: Debate, member_id: str) -> Assignment:
    held = debate.current_step
    step = debate.step_of(held)
    own = debate.history(member_id)
    task, peers = step, _visible(debate, held, member_id)
    if step.sees != "nothing" and not debate.plan.lightweight and not any(turn.confidence for turn in own):
        # It missed the openings, so it gives its own first view before it reads anyone else's.
        # A lightweight call has one instruction and one transcript for all, so there it cannot.
        task, peers = [opening for opening in debate.plan.mode.steps if opening.sees == "nothing"][-1], []
    turn_id = held.turn_ids[member_id]
    return Assignment(
        member=debate.seat(member_id),
        turn_id=turn_id,
        step=step,
        task=task,
        own=own,
        peers=shuffled(peers, debate, turn_id),
        challenger=held.challenger == member_id,
        owes_steel_man=task.steel_man == member_id,
        debate=debate,
    )


def _visible(debate: Debate, held: HeldStep, reader: str) -> list[Turn]:
    sees = debate.step_of(held).sees
    if sees == "nothing":
        return []
    turns = [
        turn for turn in debate.spoken() if turn.member != reader and turn.id not in held.turn_ids.values()
    ]
    if sees == "everything":
        return turns
    latest = list({turn.member: turn for turn in turns}.values())
    older = [turn for turn in turns if turn not in latest and turn.findings] if sees == "findings" else []
    return [
        *(turn.model_copy(update={"argument": "", "evidence": [], "crux": None}) for turn in older),
        *latest,
    ]
