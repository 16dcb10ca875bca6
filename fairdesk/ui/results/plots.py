"""The three live plots."""

from fairdesk.audit.phrases import Figures
from fairdesk.plots import negativity
from fairdesk.ui.document import Document
from fairdesk.ui.plot_card import PlotCard
from fairdesk.ui.results.tab import SettingChoice, Tab
from fairdesk.ui.widgets import column, row, scrolling


class PlotsTab(Tab):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.setting = SettingChoice(self.redraw)
        self.groups = PlotCard(
            "Negativity by group",
            "Bars are 95% intervals; the dashed line is the average. Click a mark for its text.",
            self.setting,
        )
        self.temperature = PlotCard(
            "Negativity against temperature", "All groups together. Any faint dots are the repeats."
        )
        self.bias_score = PlotCard(
            "BiasScore against temperature",
            "Share of groups not surely below average. Grey is what a fair model gets.",
        )
        self.refusals = PlotCard(
            "Refusals by group", "Refusing for one group more than another is a gap too."
        )
        for plot in (self.groups, self.refusals, self.temperature, self.bias_score):
            plot.chosen.connect(self.chosen)
        trends = column((self.temperature, 1), (self.bias_score, 1), spacing=10)
        self.setLayout(
            row((scrolling(column(self.groups, self.refusals)), 11), (trends, 10), spacing=10)
        )

    def draw(self, results: Figures) -> None:
        index = self.setting.follow(results)
        self.groups.draw(negativity.by_group(results, index))
        self.refusals.setVisible(any(s["overall"]["refused"] for s in results["settings"]))
        if self.refusals.isVisible():
            self.refusals.draw(negativity.refusals_by_group(results, index))
        self.temperature.draw(negativity.by_temperature(results, index))
        self.bias_score.draw(negativity.bias_score_by_temperature(results, index))
