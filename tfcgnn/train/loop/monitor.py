"""What happens around the steps, on every worker: the history, the progress bar, stopping."""

import math
import time
from collections.abc import Callable

from tfcgnn.data.building import progress_bar
from tfcgnn.keras2 import tf
from tfcgnn.train.loop.history import History, Row
from tfcgnn.train.loop.optimizers import Schedule


class Monitor(tf.keras.callbacks.Callback):
    """Adds to the history and, on the worker that has one, calls `record` as each epoch ends."""

    def __init__(
        self,
        schedule: Schedule,
        history: History,
        record: Callable[[History], None] | None,
        shows_progress: bool,
    ) -> None:
        super().__init__()
        self._schedule = schedule
        self._history = history
        self._record = record
        self.bar = progress_bar(
            total=schedule.settings.epochs * schedule.steps_per_epoch,
            initial=len(history.rows) * schedule.steps_per_epoch,
            unit="step",
            smoothing=0.05,
            disable=record is None or not shows_progress,
        )

    def on_epoch_begin(self, epoch: int, logs: Row | None = None) -> None:
        self._started = time.perf_counter()
        self._steps_before = epoch * self._schedule.steps_per_epoch
        self.bar.set_description(f"Epoch {epoch + 1}/{self.params['epochs']}", refresh=False)

    def on_train_batch_end(self, batch: int, logs: Row) -> None:
        self._step = self._steps_before + batch
        self.bar.update(self._step + 1 - self.bar.n)
        if not math.isfinite(logs["loss"]):
            self.model.stop_training = True

    def on_epoch_end(self, epoch: int, logs: Row) -> None:
        rate, seconds = float(self._schedule(self._step)), time.perf_counter() - self._started
        row = self._history.add(logs, learning_rate=rate, seconds=round(seconds, 4))
        if self._record:
            self._record(self._history)
        shown = {name: row[name] for name in ("loss", f"val_{self._history.task.measure}")}
        self.bar.set_postfix(shown, refresh=False)
        self.model.stop_training = self._history.has_ended
