"""The moderator gives the verdict, and doubtful dissenters file their minority reports."""

from council_graph.debate.asker import settled
from council_graph.debate.budget import spent
from council_graph.debate.members import MODERATOR
from council_graph.debate.record import Debate, Notice
from council_graph.debate.replies import Form, MinorityReply
from council_graph.debate.result import MinorityReport
from council_graph.debate.verdict import judge, minority, verdict_form
from council_graph.graph.calls import ask_one, call_info, moderators_call, spending, why_silent
from council_graph.graph.context import RunContext
from council_graph.graph.progress import announce
from council_graph.graph.state import Json, Next, State, fan_out, go, read, stop
from council_graph.prompting import tasks


async def moderate(state: State, context: RunContext) -> Next:
    debate = read(state)
    announce(debate, "moderate", "Weighing the debate", [MODERATOR])
    call = moderators_call(debate, "verdict", "moderate")
    reply, answers = await ask_one(
        debate, context, call, verdict_form(debate), tasks.verdict(debate), looks=True
    )
    if reply is None:
        return stop(why_silent(answers, "The moderator gave no verdict"), "moderate", **spending(answers))
    debate.judgement = judge(debate.with_excerpts(answers.excerpts), reply)
    debate.judgement.verdict.lookups = [*(debate.agenda.lookups if debate.agenda else []), *answers.lookups]
    debate.calls = [*debate.calls, *answers.calls]
    if dissenters := minority(debate):
        announce(debate, "minority_report", "Minority reports", dissenters)
    onward = fan_out("dissent", debate, "member", dissenters) or "report"
    questions = settled(debate, reply.unanswered, late=True)
    return go(onward, judgement=debate.judgement, questions=questions, **spending(answers))


async def dissent(task: Json, context: RunContext) -> Next:
    debate: Debate = task["debate"]
    member = task["member"]
    missing = f"The minority report of {member} is missing"
    budget = context.settings.token_budget
    if budget and spent(debate.calls) * (1 + len(minority(debate)) / len(debate.calls)) > budget:
        return go("report", notices=[Notice(text=f"{missing}: the token budget is spent.", gap=True)])
    call = call_info(debate, f"minority{minority(debate).index(member) + 1}", "minority_report", member)
    reply, answers = await ask_one(
        debate, context, call, Form(MinorityReply), tasks.minority_report(debate, member)
    )
    if reply is None:
        reason = answers.errors[member].rstrip(".")
        answers.notices.append(Notice(text=f"{missing}: {reason}.", gap=True))
        return go("report", **spending(answers))
    return go(
        "report", minority_reports=[MinorityReport(member=member, text=reply.text)], **spending(answers)
    )
