"""Scores for a terminal."""

from collections.abc import Callable

from rich.console import Console
from rich.text import Text

from earmark_client import wire

_BAR_WIDTH = 16
_METRICS_PER_LINE = 4

console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)


def _number(scores: wire.Metrics | None) -> Text:
    if scores is None:
        return Text("   -", "dim")
    mos = scores["mos"]
    return Text(f"{mos:4.2f}", "green" if mos >= 3.5 else "yellow" if mos >= 2.7 else "red")


def _bar(scores: wire.Metrics | None) -> Text:
    filled = round((scores["mos"] - 1) / 4 * _BAR_WIDTH) if scores else 0
    full, empty = "#." if console.options.ascii_only else "█·"
    return Text.assemble(
        (full * filled, _number(scores).style), (empty * (_BAR_WIDTH - filled), "dim")
    )


def show_result(title: str, channel: wire.ChannelResult) -> None:
    if channel.scores is None or channel.mos_interval is None:
        console.print(Text(title, "bold"), " no speech")
    else:
        low, high = channel.mos_interval
        verdict = f"({low:.1f} to {high:.1f})  {', '.join(channel.issues) or 'no lasting issues'}"
        console.print(Text(title, "bold"), " mos", _number(channel.scores), verdict)
        _show_metrics("estimated", {n: v for n, v in channel.scores.items() if n != "mos"})
    _show_metrics("measured", channel.measured)
    for name, reason in channel.unavailable.items():
        console.print(f"  no {name}: {reason}", style="yellow")


def show_comparison(result: wire.FileResult) -> None:
    if result.alignment:
        delay, seconds = 1000 * result.alignment.delay, result.alignment.compared_seconds
        console.print(f"  delay {delay:.2f} ms; {seconds:.2f} s compared", style="dim")
    for hertz in sorted(set(result.discarded_above_hz.values())):
        names = ", ".join(n for n, limit in result.discarded_above_hz.items() if limit == hertz)
        console.print(f"  nothing above {hertz / 1000:g} kHz was heard for {names}", style="dim")


def _show_metrics(label: str, metrics: wire.Metrics) -> None:
    cells = [f"{name} {value:.2f}" for name, value in metrics.items()]
    for first in range(0, len(cells), _METRICS_PER_LINE):
        line = "  ".join(cells[first : first + _METRICS_PER_LINE])
        console.print(Text(f"  {'' if first else label:10}", "dim"), line)


class LiveView:
    """One line per interval, so that a dip and its recovery stay on the screen."""

    def __init__(self, caption: Callable[[float], str | None] = lambda _: None) -> None:
        self._caption = caption
        self._last_caption: str | None = None
        self._several_channels = False

    def __call__(self, message: wire.Message) -> None:
        if isinstance(message, wire.Ready):
            self._several_channels = message.channels > 1
            column, chunk = "ch  " * self._several_channels, "mos, last 2 s".ljust(_BAR_WIDTH + 5)
            console.print(f"   time  {column}{chunk}  so far  forecast  issues", style="bold")
        elif isinstance(message, wire.Scores):
            self._show_scores(message)
        elif isinstance(message, wire.Summary):
            console.print()
            for channel in message.channels:
                show_result(
                    f"Channel {channel.channel}" if self._several_channels else "Whole call",
                    channel,
                )

    def _show_scores(self, scores: wire.Scores) -> None:
        if (caption := self._caption(scores.start)) != self._last_caption:
            console.print(f"         {caption}", style="cyan")
            self._last_caption = caption
        channel = f"{scores.channel:2}  " * self._several_channels
        cells = (
            _bar(scores.chunk),
            " ",
            _number(scores.chunk),
            "    ",
            _number(scores.prefix),
            "      ",
            _number(scores.utterance),
        )
        console.print(
            Text.assemble(f"{scores.end:6.1f}s  {channel}", *cells, "  " + ", ".join(scores.issues))
        )
