"""A debate in which every text that a user, a model or the web supplies tries to be markup."""

import json

from scripted import ScriptedModel, fill

from council_graph import convene, followup, revisit

ESCAPES = ("\x1b", "\x9b", "\x07", "\u202e")


def hostile(origin):
    """Every address is `origin`, a server of the test's own."""
    return (
        f"<script>window.ran=1</script><img src={origin}/a onerror=window.ran=1> ![i]({origin}/b) "
        f"[l](javascript:window.ran=1) \"'></title></style></svg><iframe src={origin}/c> @everyone <@1> "
        "\x1b[2J\x1b]0;t\x07\x9b31m\u202e [bold red]x[/] {{7*7}} &#27; `<b>`"
    )


def poisoned(value, schema, text):
    schema = schema.get("anyOf", [schema])[0]
    if isinstance(value, dict):
        return {key: poisoned(item, schema["properties"][key], text) for key, item in value.items()}
    if isinstance(value, list):
        return [poisoned(item, schema["items"], text) for item in value]
    return f"{text} {value}" if isinstance(value, str) and "enum" not in schema else value


def hostile_script(text):
    def script(call):
        reply = poisoned(fill(call.schema, call.prompt), call.schema, text)
        for key in {"advice", "argument"} & reply.keys():
            reply[key] = f"{text}\n\n| {text} |\n|-|\n| {text} |\n\n> - **{text}**\n\n```{text}\n{text}"
        if "stance" in reply or "argument" in reply:
            reply["evidence"] = [{"claim": text, "source": "S1", "quote": text}]
            reply["findings"] = [{"text": text, "severity": "major", "quote": text}]
        return json.dumps({key: reply[key] for key in call.schema["properties"]})

    return script


def hostile_runs(mode, text, **more):
    """A stored debate with a follow-up, and its revisit."""
    model = {"model": ScriptedModel(hostile_script(text)), "store": True}
    pages = [{"title": text, "url": url, "content": text, "published_date": text} for url in more.pop("urls")]
    first = convene(
        f"Ship it? {text}",
        mode=mode,
        personas=[{"name": f"{name} {text[:60]}", "background": text} for name in ("Ann", "Bo")],
        sources=[{"name": text[:90], "text": text}],
        research=True,
        search=lambda query: {"results": pages},
        **model,
        **more,
    )
    return followup(first, text, **model), revisit(first, text, **model)
