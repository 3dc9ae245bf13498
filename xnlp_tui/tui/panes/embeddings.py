"""What the run holds: its arrays and their provenance, any row's vector, and a map of the classes."""

from collections.abc import Sequence
from functools import cached_property, partial

from rich.console import Group, RenderableType
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Horizontal, Vertical
from textual.widgets import Static, TabbedContent, TabPane

from xnlp_tui.core.errors import XnlpError
from xnlp_tui.core.labels import LabelSets
from xnlp_tui.evaluation.class_map import ClassMap, map_classes, stored_vectors
from xnlp_tui.explanation.explainer import outline_of
from xnlp_tui.render.explanation import neighbour_columns
from xnlp_tui.render.parts.sheet import Printed
from xnlp_tui.render.runs import run_details
from xnlp_tui.render.score import embeddings as render
from xnlp_tui.render.score.predictions import row_columns
from xnlp_tui.runs.listing import summarise
from xnlp_tui.tui import work
from xnlp_tui.tui.dialogs.full_text import FullText
from xnlp_tui.tui.dialogs.prompt import Prompt
from xnlp_tui.tui.panes.pane import Pane
from xnlp_tui.tui.widgets.plot import Plot
from xnlp_tui.tui.widgets.reader import Reader
from xnlp_tui.tui.widgets.table import Table

_SECTIONS = {"stored": "Reader", "vectors": "#rows", "map": "#centres"}  # each with its first widget


class EmbeddingsPane(Pane):
    TITLE = "Embeddings"
    BINDINGS = [
        Binding("right,l", "section(1)", "Section", key_display="← →", priority=True),
        Binding("left,h", "section(-1)", "Previous section", show=False, priority=True),
        Binding("slash", "go_to_row", "Go to row", tooltip="Go to a row by its number"),
    ]

    _map: ClassMap | None = None

    def compose(self) -> ComposeResult:
        with TabbedContent():
            with TabPane("Stored", id="stored"), Reader():
                yield Static(id="provenance")
            with TabPane("Rows", id="vectors"), Container(classes="split"):
                yield Table("rows")
                with Vertical():
                    yield Plot(id="vector", classes="titled")
                    yield Table("nearest", "Its neighbours")
            with TabPane("Map of the classes", id="map"), Horizontal():
                with Vertical(id="class-lists"):
                    yield Table("centres")
                    yield Table("class-distances", "Between class centres")
                yield Plot(id="scatter")

    def fill(self) -> None:
        run, rows = self.context.session.run, self.context.results.split.rows

        def describe() -> RenderableType:
            return Group(Printed(render.STORED_COLUMNS, stored_vectors(run)), "", run_details(summarise(run)))

        def described(text: RenderableType) -> None:
            self.query_one("#provenance", Static).update(text)
            self.is_filled = True

        work.start(self, "Measuring", describe, described)
        self.query_one("#rows", Table).show(row_columns(rows), range(len(rows)))
        self._map = None
        self.query_one("#centres", Table).show([], [])
        self._visit_section()

    def action_section(self, step: int) -> None:
        tabs, names = self.query_one(TabbedContent), list(_SECTIONS)
        self.screen.set_focus(None)  # or the focused section would keep itself in front
        tabs.active = names[(names.index(tabs.active) + step) % len(names)]

    def action_go_to_row(self) -> None:
        split = self.context.results.split

        def place_of(text: str) -> int:
            if not text.strip().isdecimal() or (place := split.place_of(int(text[:20]))) is None:
                raise XnlpError(f"the {split.name} split has no such row; s changes the split")
            return place

        def go(place: int) -> None:
            table = self.query_one("#rows", Table)
            self.query_one(TabbedContent).active = "vectors"
            table.move_to(table.rows.index(place))

        self.app.push_screen(Prompt("Row", place_of, go))

    def focus_first(self) -> None:
        self.query_one(_SECTIONS[self.query_one(TabbedContent).active or "stored"]).focus()

    @on(TabbedContent.TabActivated)
    def _activated(self) -> None:
        if self.display:
            self.focus_first()
            self._visit_section()

    def _visit_section(self) -> None:
        if self.query_one(TabbedContent).active == "map" and self._map is None:
            results, references = self.context.results, self.context.session.run.references
            vectors, metric = references.views[results.space].vectors, results.evaluation.metric
            work.start(
                self, "Mapping", partial(map_classes, vectors, references.rows.labels.codes, metric), self._mapped
            )

    @cached_property
    def _names(self) -> Sequence[str]:
        """By code. With several labels on a row, each set of them has a centre."""
        labels = self.context.session.run.references.rows.labels
        if isinstance(labels, LabelSets):
            return [", ".join(each) or "no label" for each in labels.members]
        return labels.names

    def _mapped(self, class_map: ClassMap) -> None:
        self._map = class_map
        self.query_one("#centres", Table).show(render.centre_columns(self._names), class_map.classes.tolist())

    @on(Table.Highlighted, "#rows")
    def _show_vector(self, message: Table.Highlighted) -> None:
        results, place = self.context.results, message.table.current
        vector, explanation = results.split.views[results.space].vectors[place], outline_of(results, place)
        plot = self.query_one("#vector", Plot)
        plot.border_title = render.describe_vector(explanation.row, vector)
        plot.show(partial(render.vector, vector))
        self.query_one("#nearest", Table).show(neighbour_columns(explanation), explanation.neighbours)

    @on(Table.Chosen, "#rows")
    def _open_vector(self, message: Table.Chosen) -> None:
        results = self.context.results
        values = results.split.views[results.space].vectors[message.row]
        self.app.push_screen(
            FullText(f"The vector of row {results.split.rows.numbers[message.row]}", f"[{', '.join(map(str, values))}]")
        )

    @on(Table.Chosen, "#nearest")
    def _open_neighbour(self, message: Table.Chosen) -> None:
        self.app.push_screen(FullText.of_neighbour(message.row))

    @on(Table.Highlighted, "#centres")
    def _mark_class(self, message: Table.Highlighted) -> None:
        if self._map and (code := message.table.current) is not None:
            names, nearest = self._names, self._map.nearest(code)
            self.query_one("#class-distances", Table).show(render.distance_columns(names), nearest)
            self.query_one("#scatter", Plot).show(partial(render.class_map, self._map, code))
