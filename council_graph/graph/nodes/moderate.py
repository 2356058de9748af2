"""The moderator gives the verdict, and doubtful dissenters file their minority reports."""

from langgraph.types import Send

from council_graph.debate.budget import spent
from council_graph.debate.members import MODERATOR
from council_graph.debate.record import Notice
from council_graph.debate.replies import Form, MinorityReply
from council_graph.debate.result import MinorityReport
from council_graph.debate.verdict import judge, minority, verdict_form
from council_graph.graph.context import Resources
from council_graph.graph.nodes.plumbing import (
    announce,
    ask_one,
    call_info,
    current_debate,
    spending,
    why_silent,
)
from council_graph.graph.state import Json, State, halted, read, update
from council_graph.prompting import tasks


async def moderate(state: State, resources: Resources) -> Json:
    debate = read(state)
    announce(debate, "moderate", "Weighing the debate", [MODERATOR])
    call = call_info(debate, "verdict", "moderate")
    reply, answers = await ask_one(debate, resources, call, verdict_form(debate), tasks.verdict(debate))
    if reply is None:
        return spending(answers) | halted(why_silent(answers, "The moderator gave no verdict"), "moderate")
    debate.judgement = judge(debate, reply)
    if dissenters := minority(debate):
        announce(debate, "minority_report", "Minority reports", dissenters)
    return spending(answers) | update(judgement=debate.judgement)


def after_moderate(state: State) -> str | list[Send]:
    if state.get("failure"):
        return "halt"
    return [Send("dissent", {"member": member}) for member in minority(read(state))] or "report"


async def dissent(task: Json, resources: Resources) -> Json:
    debate, member = current_debate(), task["member"]
    missing = f"The minority report of {member} is missing"
    budget = resources.settings.token_budget
    if budget and spent(debate.calls) * (1 + len(minority(debate)) / len(debate.calls)) > budget:
        return update(notices=[Notice(text=f"{missing}: the token budget is spent.", gap=True)])
    call = call_info(debate, f"minority{minority(debate).index(member) + 1}", "minority_report", member)
    reply, answers = await ask_one(
        debate, resources, call, Form(MinorityReply), tasks.minority_report(debate, member)
    )
    if reply is None:
        reason = answers.errors[member].rstrip(".")
        answers.notices.append(Notice(text=f"{missing}: {reason}.", gap=True))
        return spending(answers)
    return spending(answers) | update(minority_reports=[MinorityReport(member=member, text=reply.text)])
