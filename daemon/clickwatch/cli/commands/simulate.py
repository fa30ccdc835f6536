import shlex
import shutil
from pathlib import Path

import click

from clickwatch.values.audio import HIGHEST_RATE, LOWEST_RATE
from clickwatch.values.errors import InputError

SCENES = {
    "encounter": "a minute with two type B dolphins and one of type E",
    "training": "20 seconds in each of 24 bins, with types B, D and E in turn",
    "reef": "one type F dolphin hunting among snapping shrimp",
    "ship": "a passing ship with its echosounder, and no animals",
    "whales": "a sperm whale and a beaked whale, and no dolphins",
    "coast": "a sperm whale and a passing porpoise, with a mooring's chain and shrimp",
    "quiet": "background noise alone",
    "survey": "a ship tows two hydrophones past two dolphins, with its GPS log",
}


@click.command(epilog="\b\nScenes:\n" + "\n".join(f"  {name:10} {about}" for name, about in SCENES.items()))
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--scene", "name", type=click.Choice(list(SCENES)), default="encounter", show_default=True)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Same seed, same audio.")
@click.option("--seconds", type=click.IntRange(1, 86_400), help="Length of each recording, if not the scene's own.")
@click.option("--rate", type=click.IntRange(LOWEST_RATE, HIGHEST_RATE), help="Sample rate in Hz, likewise.")
def command(folder: Path, name: str, seed: int, seconds: int | None, rate: int | None) -> None:
    """Write simulated recordings with known truth.

    FOLDER gets WAV files named in UTC, truth.json with every sound made, and settings.yaml for replaying them.
    """
    from tqdm import tqdm

    from clickwatch_replay.simulate.files import SETTINGS, TRUTH, write_scenes
    from clickwatch_replay.simulate.named import named_scenes

    scenes = named_scenes(name, seed, seconds, rate)
    if len(scenes) > 1 and scenes[0].end_us > scenes[1].start_us:
        raise InputError(f"--seconds {seconds} is too long: each recording of {name} must fit in its five-minute bin")
    if folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty; name a new folder, so that nothing is overwritten or mixed in")
    folder.mkdir(parents=True, exist_ok=True)
    size = sum(2 * scene.seconds * scene.rate * scene.channels for scene in scenes)
    if size > shutil.disk_usage(folder).free:
        raise InputError(f"{folder} has no room for {size / 1e9:.1f} GB of audio")
    total_s = sum(scene.seconds for scene in scenes)
    try:
        with tqdm(total=total_s, unit="s", disable=None, leave=False) as bar:
            paths = write_scenes(folder, scenes, advance=bar.update)
    except KeyboardInterrupt:
        for path in folder.glob("sim_*.wav"):  # of no use without their truth, and in the way of another try
            path.unlink()
        raise
    click.echo(f"Wrote {total_s:g} s of simulated audio in {len(paths)} WAV file(s), with {folder / TRUTH}. Next:")
    click.echo("  " + shlex.join(["clickwatch", "replay", str(folder), "--config", str(folder / SETTINGS)]))
