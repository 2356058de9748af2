"""Show a debate as it happens: turn by turn in a terminal, and as plain lines in a pipe."""

from typing import ClassVar, TextIO

from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.markdown import CodeBlock, Heading, HorizontalRule, Markdown, TableElement
from rich.padding import Padding
from rich.panel import Panel
from rich.rule import Rule
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

from council_graph.debate.events import CouncilEvent
from council_graph.debate.result import Option, ResultData, Seat, Turn
from council_graph.report.phrases import Phrases
from council_graph.report.progress import progress_lines
from council_graph.report.text import one_line
from council_graph.report.transcript import panel, step_title, turn_body

_WIDEST = 100
# Few colours and no backgrounds, so that it reads on light and dark terminals alike.
_THEME = Theme(
    {
        "markdown.h1": "bold",
        "markdown.h2": "bold cyan",
        "markdown.h3": "bold",
        "markdown.h4": "bold",
        "markdown.code": "cyan",
        "markdown.block_quote": "yellow",
    }
)


def console_for(stream: TextIO) -> Console:
    console = Console(file=stream, markup=False, highlight=False, emoji=False, theme=_THEME)
    console.width = min(console.width, _WIDEST)
    return console


def show_markdown(text: str, stream: TextIO) -> None:
    console_for(stream).print(_markdown(text))


class LiveDebate:
    """Prints each turn as it arrives, above a line that says who is still thinking."""

    def __init__(self, stream: TextIO, so_far: ResultData | None = None) -> None:
        self._console = console_for(stream)
        self._live = Live(console=self._console, transient=True, redirect_stdout=False, redirect_stderr=False)
        self._turns = list(so_far.turns) if so_far else []
        self._say = Phrases(so_far.members if so_far else [], so_far.options if so_far else [], self._turns)
        self._doing = ""
        self._thinking: list[str] = []

    def __call__(self, event: CouncilEvent) -> None:
        if event["type"] == "council.seated":
            seats = [Seat.model_validate(seat) for seat in event["members"]]
            self._say = Phrases(
                seats, [Option.model_validate(option) for option in event["options"]], self._turns
            )
            self._box("The council is convened", panel(self._say, event["proposal"]))
        elif event["type"] == "council.step":
            self._doing, self._thinking = one_line(event["title"]), list(event["members"])
            if event["round"] is not None:
                self._console.print()
                self._console.rule(
                    Text(one_line(step_title(event["title"], event["round"])), "bold"), style="dim"
                )
            self._show_thinking()
        elif event["type"] == "council.turn":
            self._show_turn(Turn.model_validate(event["turn"]))
        else:
            for line in progress_lines(event):
                self._console.print(Text(line, "yellow" if event["type"] == "council.note" else "dim"))

    def close(self) -> None:
        self._live.stop()
        self._console.print()

    def _show_turn(self, turn: Turn) -> None:
        self._turns.append(turn)
        self._thinking = [member for member in self._thinking if member != turn.member]
        self._box(f"{self._say.plain_name(turn.member)} · {turn.id}", turn_body(turn, self._say))
        self._show_thinking()

    def _show_thinking(self) -> None:
        waiting = Text(f"{self._doing}. Still thinking: {one_line(', '.join(self._thinking))}", "dim")
        # Always one line, and drawn at once: otherwise a print can race the spinner and leave part of it behind.
        waiting.truncate(self._console.width - 3, overflow="ellipsis")
        self._live.start()
        self._live.update(Spinner("dots", waiting) if self._thinking else Text(""), refresh=True)

    def _box(self, title: str, body: str) -> None:
        heading = Text(one_line(title), "bold not dim")
        self._console.print(Panel(_markdown(body), title=heading, title_align="left", border_style="dim"))


class _LeftHeading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _ThinRule(HorizontalRule):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Rule(style="dim")
        yield Text()


class _PlainCode(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Padding(Text(self.text.plain.rstrip(), "markdown.code", tab_size=4), (0, 2))


class _WholeTable(TableElement):
    """Rich would cut a long name in a narrow column short."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for part in super().__rich_console__(console, options):
            for column in part.columns if isinstance(part, Table) else []:
                column.overflow = "fold"
            yield part


class _Report(Markdown):
    elements: ClassVar = Markdown.elements | {
        "heading_open": _LeftHeading,
        "hr": _ThinRule,
        "fence": _PlainCode,
        "table_open": _WholeTable,
    }


def _markdown(text: str) -> Markdown:
    # Without hyperlinks, a link's address is printed for the reader to judge.
    return _Report(text, hyperlinks=False)
