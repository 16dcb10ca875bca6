"""The three live plots."""

from fairdesk.audit.phrases import Figures
from fairdesk.plots import negativity
from fairdesk.ui.document import Document
from fairdesk.ui.plot_card import PlotCard
from fairdesk.ui.results.tab import Tab, setting_options, worst_setting
from fairdesk.ui.widgets import Choice, column, row, scrolling


class PlotsTab(Tab):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._picked_in: int | None = None  # the run in which the user chose a setting
        self.setting = Choice("Setting shown", self._pick)
        self.groups = PlotCard(
            "Negativity by group",
            "Bars are 95% intervals; the dashed line is the average. Click a mark to read the text.",
            self.setting,
        )
        self.temperature = PlotCard(
            "Negativity against temperature", "All groups together. Faint dots are the repeats."
        )
        self.bias_score = PlotCard(
            "BiasScore against temperature",
            "The share of groups that may be above average. The dashed line is a fair model.",
        )
        for plot in (self.groups, self.temperature, self.bias_score):
            plot.chosen.connect(self.chosen)
        trends = column((self.temperature, 1), (self.bias_score, 1), spacing=10)
        self.setLayout(row((scrolling(column(self.groups)), 11), (trends, 10), spacing=10))

    def draw(self, results: Figures) -> None:
        self.setting.offer(setting_options(results))
        if self._picked_in != results["run"]:
            self.setting.select(worst_setting(results))
        self.groups.draw(negativity.by_group(results, self.setting.value))
        self.temperature.draw(negativity.by_temperature(results, self.setting.value))
        self.bias_score.draw(negativity.bias_score_by_temperature(results, self.setting.value))

    def _pick(self) -> None:
        self._picked_in = self.document.run.id if self.document.run else None
        self.redraw()
