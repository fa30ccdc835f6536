"""How loud a site usually is in one band. Without a calibration, that is all there is to judge steady noise by."""

from math import inf

from clickwatch.values.time import BIN_US, DAY_US, HOUR_US

STEP_DB = 2
QUIET_SHARE = 0.25  # the usual level is the lower quartile of the bins' levels
MEMORY_BINS = 7 * DAY_US // BIN_US  # over which old bins fade, so that a change of gain or season is learned
MASKED_WEIGHT = 0.25  # of a masked bin: noise must last twelve times as long as the quiet before it to become usual
FULL_WEIGHT_S = 10  # a bin with less audio counts for less
LEAST_WEIGHT = 1e-3  # a level with less is forgotten
RUN_DB, RUN_GAP_US, MOST_RUNS = 4, HOUR_US, 16  # bins this alike and close are remembered as one run


class UsualLevel:
    """A deployment that begins in noise cannot know it. So while the memory is young, it keeps the times that it
    passed, and takes them back once the site has shown how quiet it can be.
    """

    def __init__(self, rise_db: float) -> None:
        self._rise_db = rise_db
        # Plain values, replaced and never changed, as a checkpoint holds them:
        # the number of bins, each [level, weight] in rising order, and each passed run's [level, start, end].
        self.memory: list = [0, [], []]

    @property
    def limit_db(self) -> float:
        """A level over this is masked."""
        weights = self.memory[1]
        left = QUIET_SHARE * sum(weight for _, weight in weights)
        for level_db, weight in weights:
            if (left := left - weight) <= 0:
                return level_db + self._rise_db
        return inf

    def add(self, level_db: float, heard_s: float, start_us: int, end_us: int) -> list[tuple[int, int]]:
        """Take a bin's level. Returns the earlier spans that now prove to have been masked."""
        count, old, runs = self.memory
        weights = {step_db: weight * (1 - 1 / MEMORY_BINS) for step_db, weight in old if weight > LEAST_WEIGHT}
        step_db = STEP_DB * round(level_db / STEP_DB)
        weight = min(heard_s / FULL_WEIGHT_S, 1) * (MASKED_WEIGHT if level_db > self.limit_db else 1)
        weights[step_db] = weights.get(step_db, 0) + weight
        self.memory = [count + 1, [list(pair) for pair in sorted(weights.items())], []]
        if count >= MEMORY_BINS:
            return []
        limit_db = self.limit_db
        passed = [run for run in runs if run[0] <= limit_db]
        self.memory[2] = _with_bin(passed, round(level_db, 1), start_us, end_us) if level_db <= limit_db else passed
        return [(run_start_us, run_end_us) for run_db, run_start_us, run_end_us in runs if run_db > limit_db]


def _with_bin(runs: list[list], level_db: float, start_us: int, end_us: int) -> list[list]:
    if runs and abs(level_db - runs[-1][0]) <= RUN_DB and -BIN_US < start_us - runs[-1][2] <= RUN_GAP_US:
        return [*runs[:-1], [*runs[-1][:2], end_us]]
    if len(runs) == MOST_RUNS:
        quietest = min(runs)  # the least likely to be taken back
        runs = [run for run in runs if run is not quietest]
    return [*runs, [level_db, start_us, end_us]]
