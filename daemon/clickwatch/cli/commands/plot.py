from dataclasses import replace
from pathlib import Path

import click

from clickwatch.cli.options import settings_options
from clickwatch.values.errors import InputError
from clickwatch.values.time import SECOND_US

LONGEST_S = 600
ANY_START = "2000-01-01T00:00:00Z"  # the plot shows time in the file, so an undated one will do
FORMATS = (".png", ".pdf", ".svg")


@click.command("plot")
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False, readable=False))
@click.option("--out", type=click.Path(path_type=Path, dir_okay=False), default="trains.png", show_default=True)
@click.option("--from", "from_s", default=0.0, metavar="S", help="Start this many seconds into the file.")
@click.option("--seconds", default=30.0, metavar="S", show_default=True, help="Draw this much.")
@settings_options
def command(
    file: Path, out: Path, from_s: float, seconds: float, config: str | None, overrides: tuple[str, ...]
) -> None:
    """Draw a clip's click trains: level and interval against time, a colour for each train."""
    from clickwatch.archive.planning import prepare
    from clickwatch.archive.spans import Span, detect_span
    from clickwatch.cli.recordings import print_notes
    from clickwatch.groups.presence import presence_in
    from clickwatch.pipeline.noise import NoiseFilter
    from clickwatch.plots.trains import draw_trains
    from clickwatch.store.whole_files import WholeFiles
    from clickwatch.trains import highest_count, separate, whole_trains
    from clickwatch.values.clicks import Clicks, Heard
    from clickwatch.values.trains import MEMORY_US, Separated
    from clickwatch_replay.recordings.stream import blocks

    if out.suffix.lower() not in FORMATS:
        raise InputError(f"--out should end in {', '.join(FORMATS)}")
    if not 0.001 <= seconds <= LONGEST_S:
        raise InputError(f"--seconds should be from 0.001 to {LONGEST_S}")
    settings, plan = prepare([file], ANY_START, config, overrides)
    origin_us, end_us = plan.pieces[0].start_us, plan.pieces[-1].end_us
    length_s = (end_us - origin_us) / SECOND_US
    if not 0 <= from_s < length_s:
        raise InputError(f"--from should be from 0 to the file's length, {length_s:g} s")
    to_s = min(from_s + seconds, length_s)
    shown = origin_us + round(from_s * SECOND_US), origin_us + round(to_s * SECOND_US)

    around = Span(shown[0] - MEMORY_US, shown[1] + MEMORY_US)  # so that the trains are those a replay finds
    part = around.with_margins(plan)
    heard = detect_span(blocks(part), settings, around)
    clicks = Clicks.join([item.clicks for item in heard if isinstance(item, Heard)])
    presence = presence_in(clicks)
    whole, noise = separate(clicks, settings.trains, presence.groups), NoiseFilter(settings, None)
    trains = [train for train in whole.trains if len(train.clicks.between(*shown))]
    separated = Separated(
        [replace(train, machine=bool(noise.judge(train, presence).noise)) for train in trains],
        [event for event in whole.counts if event["start_us"] < shown[1] and event["end_us"] > shown[0]],
    )
    count, at_least = highest_count(separated)
    summary = (
        f"{from_s:g} to {to_s:g} s of {length_s:g}: clicks {len(clicks.between(*shown)):,}, "
        f"trains {len(whole_trains(separated))}, animals {'at least ' * at_least}{count}"
    )
    unit = "dB re 1 µPa" if settings.calibration.calibrated else "dB full scale"
    figure = draw_trains(clicks, separated, shown, origin_us, unit)
    figure.suptitle(f"{click.format_filename(file.name)}, {summary}", parse_math=False)
    with WholeFiles() as files, files.open(out) as image:
        figure.savefig(image, format=out.suffix[1:].lower(), dpi=120)
    click.echo(f"Drew {summary}. See {click.format_filename(out)}.")
    part.report(plan.problems)
    print_notes(part, most_notes=len(part.notes))
