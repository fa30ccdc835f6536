"""Click types, the pruning sweep and agreement, as in Figs. 3, 2 and 4 of Frasier et al. (2017)."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import FormatStrFormatter, LogLocator, MaxNLocator, NullFormatter

from clickwatch.types.agreement import Level
from clickwatch.types.band import Band
from clickwatch.types.graph import spread_over
from clickwatch.types.learn import Trial
from clickwatch.types.library import spectra_of
from clickwatch.values.clicks import HZ_PER_BIN
from clickwatch.values.nodes import Node

ROW_INCHES = (12, 2.9)
LOWEST_DB = -40
ICI_EDGES_S = np.geomspace(0.01, 2.5, 47)


def types_figure(types: Mapping[str, Sequence[Node]]) -> Figure:
    """Under each title, a type's mean spectrum, its nodes' spectra side by side, and their modal intervals."""
    figure = Figure(figsize=(ROW_INCHES[0], ROW_INCHES[1] * len(types)), layout="constrained")
    for row, (title, nodes) in zip(figure.subfigures(len(types), squeeze=False).flat, types.items(), strict=True):
        row.suptitle(title, x=0.005, ha="left", fontweight="bold", parse_math=False)
        _draw_type(row, nodes)
    return figure


def _draw_type(figure: FigureBase, nodes: Sequence[Node]) -> None:
    mean, stack, intervals = figure.subplots(1, 3)
    band = Band.shared(nodes)
    if not band.usable:  # recorded in bands that do not overlap: show the latest
        band = Band.shared(nodes[-1:])
        nodes = [node for node in nodes if band & node == band]
    khz = np.arange(band.columns.start, band.columns.stop) * HZ_PER_BIN / 1000
    spectra = spectra_of([nodes[row] for row in spread_over(np.arange(len(nodes)))], band)

    mean.fill_between(khz, *np.percentile(spectra, (25, 75), axis=0), alpha=0.3, lw=0, label="quartiles")
    mean.plot(khz, spectra.mean(axis=0), label="mean")
    mean.set(xlabel="Frequency (kHz)", ylabel="Level (dB re peak)", xlim=khz[[0, -1]], ylim=(LOWEST_DB, 2))
    mean.legend(frameon=False)

    extent = (0.5, len(nodes) + 0.5, khz[0], khz[-1])
    image = stack.imshow(
        spectra.T, origin="lower", aspect="auto", extent=extent, vmin=LOWEST_DB, vmax=0, interpolation="nearest"
    )
    stack.set(xlabel="Summary node", ylabel="Frequency (kHz)")
    stack.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    figure.colorbar(image, ax=stack, label="dB re peak")

    intervals.hist([node.modal_ici_s for node in nodes if node.modal_ici_s], list(ICI_EDGES_S))
    intervals.set(xscale="log", xlabel="Modal interval (s)", ylabel="Nodes", xlim=ICI_EDGES_S[[0, -1]], ylim=(0, None))
    intervals.xaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter=FormatStrFormatter("%g"))
    intervals.xaxis.set_minor_formatter(NullFormatter())
    intervals.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    for axes in (mean, intervals):
        axes.grid(alpha=0.25)


def sweep_figure(trials: Sequence[Trial], setting: str, chosen: float) -> Figure:
    figure = Figure(figsize=(10, 6.5), layout="constrained")
    measures: dict[str, list[float]] = {
        "Clusters": [len(trial.clusters) for trial in trials],
        "Nodes in no cluster (%)": [100 * trial.isolated for trial in trials],
        "Similarity within clusters": [trial.similarity for trial in trials],
        "Agreement of runs (NMI)": [trial.nmi for trial in trials],
    }
    for axes, (name, values) in zip(figure.subplots(2, 2, sharex=True).flat, measures.items(), strict=True):
        axes.plot([trial.level for trial in trials], values, "o-", clip_on=False)
        axes.axvline(chosen, color="0.4", ls="--", lw=1)
        axes.set(ylabel=name, ylim=(0, 1.05 * max(1, *np.nan_to_num(values))))
        axes.grid(alpha=0.25)
    figure.axes[0].yaxis.set_major_locator(MaxNLocator(integer=True))
    figure.supxlabel(f"types.{setting}; dashed: the level used", fontsize="medium")
    return figure


def agreement_figure(levels: Sequence[Level]) -> Figure:
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    shares = [100 * level.agreed / level.nodes for level in levels]
    widths = [level.high - level.low for level in levels]
    bars = axes.bar([level.low for level in levels], shares, widths, align="edge", edgecolor="white")
    axes.bar_label(bars, [f"{level.agreed}/{level.nodes}" for level in levels], fontsize="small")
    axes.set(xlabel="Certainty", ylabel="Nodes that agree with your labels (%)", xlim=(0, 1), ylim=(0, 108))
    return figure
