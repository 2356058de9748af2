"""A member or the moderator answers a question about a finished debate."""

from council_graph.debate.budget import estimate_tokens, material_tokens
from council_graph.debate.evidence import check_evidence, evidence_flags
from council_graph.debate.members import MODERATOR
from council_graph.debate.record import Source
from council_graph.debate.replies import FollowupReply, Form
from council_graph.debate.result import Followup
from council_graph.debate.rules import citable
from council_graph.graph.calls import ask_one, call_info, priced, why_silent
from council_graph.graph.context import RunContext
from council_graph.graph.progress import announce
from council_graph.graph.state import Next, State, go, read, stop
from council_graph.prompting import tasks


async def followup(state: State, context: RunContext) -> Next:
    debate = read(state)
    inquiry = debate.inquiry
    assert inquiry is not None
    task, budget = tasks.followup(debate, inquiry.member), context.settings.token_budget
    needed = estimate_tokens(task) + material_tokens(debate)
    if budget and needed > budget:
        return stop(f"The follow-up needs at least --token-budget {needed}.", "followup", needed)
    announce(debate, "followup", "Follow-up", [inquiry.member])
    call = call_info(debate, inquiry.id, "followup", None if inquiry.member == MODERATOR else inquiry.member)
    form = Form(FollowupReply, choices={"sources": citable(debate)})
    reply, answers = await ask_one(debate, context, call, form, task, looks=True)
    if reply is None:
        return stop(why_silent(answers, "The follow-up got no answer"), "followup")
    asked = Source(id="followup", name="the follow-up question", text=inquiry.question)
    since = Source(id="since", name="what was said since the verdict", text=inquiry.since)
    sources = [*debate.with_excerpts(answers.excerpts).checkable, asked, since]
    evidence = check_evidence(reply.evidence, sources, debate.questions)
    answered = Followup(
        member=inquiry.member,
        question=inquiry.question,
        answer=reply.argument,
        evidence=evidence,
        flags=evidence_flags(evidence, [reply.argument], sources),
        usage=await priced(answers.calls),
        lookups=answers.lookups,
        affects_verdict=reply.affects_verdict,
    )
    return go("report", followups=[*debate.followups, answered], excerpts=answers.excerpts)
