"""Persona files and member files, as people save them and as they break them."""

import json

import pytest
from debating import debate, seated, write

from council_graph.paths import user_config_dir

PERSONAS = [
    {"name": "财务总监", "background": "Clôture les comptes", "expertise": ["tax", "cash"], "age": 50},
    {"Name": "No", "Approach": "Counts twice", "bias": None},
]
AS_JSON = json.dumps(PERSONAS, ensure_ascii=False, indent=2)
AS_YAML = """# The panel
- name: 财务总监
  background: Clôture les comptes
  expertise: [tax, cash]
  age: 50
- Name: No
  Approach: Counts twice
  bias: null
"""
LAWYER = "---\nrole: Lawyer\nfocus:\n---\nRead the {{ small }} print. 细则也要读。\n"
SAVED = {
    "clean": str.encode,
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
}
as_saved = pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)


@as_saved
@pytest.mark.parametrize(
    ("name", "text"), [("panel.json", AS_JSON), ("panel.yaml", AS_YAML)], ids=["JSON", "YAML"]
)
def test_a_persona_file_seats_its_people_with_their_traits(name, text, save):
    result, model = debate(mode="roundtable", persona_file=write(name, save(text)))
    assert [(seat.name, seat.fictional) for seat in result.members] == [("财务总监", False), ("No", False)]
    first, second = (model.asked(member=member)[0].prompt for member in seated(result))
    assert "Clôture les comptes" in first and "tax, cash" in first
    assert "Counts twice" in second and "Bias:" not in second and "Clôture" not in second


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("p.json", '[{"name": "Buyer"}, {"background": "x"}]', "p.json, persona 2: name"),
        ("p.json", '[{"name": " "}]', "p.json, persona 1: name"),
        ("p.json", '[{"name": "Buyer", "bias": {"a": 1}}]', "p.json, persona 1: bias"),
        ("p.json", '[{"name": "Buyer"}, {"name": "buyer"}]', "p.json, persona 2: name"),
        ("p.json", '[{"name": "Buyer"},]', "p.json cannot be parsed"),
        ("p.json", "[]", "p.json must hold a list"),
        ("p.yaml", "", "p.yaml must hold a list"),
        ("p.yaml", "- name: null", "p.yaml, persona 1: name"),
        ("p.yaml", "- name: [Buyer", "p.yaml cannot be parsed"),
        ("p.yaml", None, "Cannot read p.yaml"),
    ],
)
def test_a_broken_persona_file_is_refused_by_file_and_field(council, endpoint, name, text, complaint):
    if text is not None:
        write(name, text)
    ran = council("Postgres or SQLite?", "--persona-file", name, *endpoint.flags)
    assert (ran.status, endpoint.requests) == (2, [])
    assert complaint in ran.err


@as_saved
def test_a_member_file_is_read_as_text_not_as_a_template(save):
    write("council/members/lawyer.md", save(LAWYER))
    _, model = debate(mode="vote", members="lawyer")
    assert "Read the {{ small }} print. 细则也要读。" in model.asked("vote")[0].prompt


def test_the_projects_member_beats_the_users_which_beats_the_built_in():
    def skeptic():
        return debate(mode="vote", members="skeptic")[0].members[0].role

    assert skeptic() == "The Skeptic"
    write(user_config_dir() / "members/skeptic.md", "---\nrole: Mine\n---\nDoubt.")
    assert skeptic() == "Mine"
    write("council/members/skeptic.md", "---\nrole: Ours\n---\nDoubt.")
    write("council/members/README.md", "Our members live here.")
    assert skeptic() == "Ours"


def test_a_member_with_its_own_name_is_not_cast_and_answers_to_a_mention():
    write("council/members/lawyer.md", "---\nrole: Lawyer\nname: Our Counsel\n---\nRead it.")
    result, _ = debate(question="@lawyer @skeptic can we sign?", mode="deliberate")
    assert [(seat.id, seat.fictional) for seat in result.members] == [("lawyer", False), ("skeptic", True)]
    assert result.members[0].name == "Our Counsel"


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("lawyer", "Read it.", "front matter"),
        ("lawyer", "---\nfocus: Law\n---\nRead it.", "role"),
        ("lawyer", "---\nrole: [a, b]\n---\nRead it.", "role"),
        ("lawyer", "---\nrole: Lawyer\nfocsu: Law\n---\nRead it.", "focsu"),
        ("lawyer", "---\nrole: Lawyer\n---\n", "prompt"),
        ("lawyer", "---\nrole: a: b\n---\nRead it.", "cannot be parsed"),
        ("moderator", LAWYER, "Rename"),
        ("all", LAWYER, "Rename"),
    ],
)
def test_a_broken_member_file_is_refused_by_file_and_field(council, endpoint, name, text, complaint):
    write(f"council/members/{name}.md", text)
    ran = council("Postgres or SQLite?", "--members", name, *endpoint.flags)
    assert (ran.status, endpoint.requests) == (2, [])
    assert complaint in ran.err.partition(f"{name}.md")[2]
