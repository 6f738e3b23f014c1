"""`train`: from two text files to a folder that `translate` can use."""

import math
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch

from course_lib.commands.failures import out_of_memory_advice
from course_lib.commands.parallel_text import (
    Encoded,
    Pairs,
    encode_pairs,
    fingerprint,
    learn_subwords,
    read_pairs,
    spread,
)
from course_lib.commands.run_folder import RunFolder
from course_lib.models import TextTranslator, bleu, chrf, muon_optimizers, pick_precision, train
from course_lib.models.hardware import usable_device
from course_lib.models.recipes import RECIPES, Recipe, dropout_after, size_for
from course_lib.models.training import History
from course_lib.pipeline.batch import Batch
from course_lib.pipeline.loaders import bucket_loader
from course_lib.pipeline.subwords import SubwordTokenizer

VALIDATIONS = 5  # evenly spaced; the last is at the end
VALIDATION_PAIRS = 2000
CHECKPOINT_SECONDS = 30
AGAIN = "Add --overwrite to use the same folder."


@dataclass(frozen=True)
class Settings:
    """The flags that decide the result. None leaves the choice to the recipe."""

    src: str
    tgt: str
    minutes: float | None = None
    steps: int | None = None
    seed: int = 0
    vocab_size: int = 6000
    size: str | None = None
    max_tokens: int | None = None
    lr: float | None = None

    def recipe(self, device: torch.device) -> Recipe:
        recipe = RECIPES[self.size or size_for(self.minutes, self.steps, device.type == "cuda")]
        lr = self.lr or recipe.lr
        max_tokens, adam_lr = self.max_tokens or recipe.max_tokens, recipe.adam_lr * lr / recipe.lr
        return replace(recipe, max_tokens=max_tokens, lr=lr, adam_lr=adam_lr)


def train_translator(
    train_prefix: str,
    valid_prefix: str,
    out: Path,
    settings: Settings,
    *,
    device: str | None = None,
    precision: str | None = None,
    encoding: str = "utf-8",
    overwrite: bool = False,
) -> History:
    where = usable_device(device)
    dtype = getattr(torch, precision) if precision else pick_precision(where, include_cpu=True)
    valid = read_pairs(valid_prefix, settings.src, settings.tgt, encoding)
    pairs = read_pairs(train_prefix, settings.src, settings.tgt, encoding)
    texts = {"train": fingerprint(pairs), "valid": fingerprint(valid)}
    folder = RunFolder(out, asdict(settings) | texts)
    saved = _unfinished(folder) if overwrite else folder.saved_checkpoint()
    if saved and saved["validated"] == VALIDATIONS:
        print(f"This run has finished: its best model is in {out}.")
        return History(**saved["history"])
    out.mkdir(parents=True, exist_ok=True)
    folder.sweep()
    with out_of_memory_advice(f"Lower --max-tokens, or choose a smaller --size. {AGAIN}"):
        if saved:
            tokenizer, recipe = SubwordTokenizer(saved["subwords"]), Recipe(**saved["recipe"])
        else:
            tokenizer, recipe = learn_subwords(pairs, settings.vocab_size), settings.recipe(where)
        run = Run(encode_pairs(pairs, tokenizer), valid, folder, settings, recipe, where, dtype)
        if saved:
            run.restore(saved)
        else:  # only now, so that bad input never costs anyone an earlier model
            folder.start_afresh()
            run.checkpoint()
        return run.finish()


def _unfinished(folder: RunFolder) -> dict[str, Any] | None:
    """Even with --overwrite, the same command goes on after a kill. All else is replaced."""
    try:
        saved = folder.saved_checkpoint()
    except (FileExistsError, ValueError):
        return None
    return saved if saved and saved["validated"] < VALIDATIONS else None


class Run:
    """A training that validates, keeps its best model, and can go on from a checkpoint."""

    def __init__(
        self,
        data: Encoded,
        valid: Pairs,
        folder: RunFolder,
        settings: Settings,
        recipe: Recipe,
        device: torch.device,
        precision: torch.dtype,
    ) -> None:
        self.folder, self.settings, self.recipe, self.precision = (
            folder,
            settings,
            recipe,
            precision,
        )
        self.sources, self.references = zip(*spread(valid, VALIDATION_PAIRS))
        torch.manual_seed(settings.seed)
        self.model = recipe.model(len(data.vocab), data.target_size).to(device)
        longest = max(32, *map(len, data.columns["source"]))
        self.translator = TextTranslator(self.model, data.tokenizer, data.vocab, longest)
        rates = {"lr": recipe.lr, "adam_lr": recipe.adam_lr, "weight_decay": recipe.weight_decay}
        self.optimizers = muon_optimizers(self.model, precision=precision, **rates)
        self.loader: Any = bucket_loader(
            data.columns,
            max_tokens=max(recipe.max_tokens, longest, *map(len, data.columns["target"])),
            seed=settings.seed,
            pin_memory=device.type == "cuda",
        )
        self.history, self.examples, self.validated, self.best = History(), 0, 0, -math.inf
        self.saved_at = time.monotonic()
        weights = sum(weight.numel() for weight in self.model.parameters())
        dtype = str(precision).removeprefix("torch.")
        print(f"{len(data.vocab):,} subwords, {weights:,} weights, on {device} in {dtype}.")

    @property
    def epochs(self) -> float:
        return self.examples / len(self.loader.dataset)

    def finish(self) -> History:
        minutes = self.settings.minutes
        try:
            train(
                self.model,
                self.loader,
                self.loss_of,
                steps=self.settings.steps,
                seconds=minutes and 60 * minutes,
                optimizers=self.optimizers,
                precision=self.precision,
                history=self.history,
                on_report=self.report,
            )
            self.validate(VALIDATIONS)
        except FloatingPointError as error:
            raise FloatingPointError(
                f"The loss stopped being finite by step {len(self.history.losses)}. Pass an --lr "
                f"below {self.recipe.lr:g}, or --precision float32. {AGAIN}"
            ) from error
        print(f"The best model, with chrF {self.best:.1f}, is in {self.folder.path}.")
        return self.history

    def loss_of(self, batch: Batch) -> torch.Tensor:
        self.model.dropout.p = dropout_after(self.epochs)
        self.examples += len(batch)
        return self.model.loss(batch["source"], batch["target"])

    def report(self, history: History) -> None:
        steps, minutes = self.settings.steps, self.settings.minutes
        done = history.seconds / 60 / minutes if minutes else len(history.losses) / (steps or 1)
        if (due := int(done * VALIDATIONS)) > self.validated:
            self.validate(due)
        elif time.monotonic() - self.saved_at > CHECKPOINT_SECONDS:
            self.checkpoint()

    def validate(self, number: int) -> None:
        from tqdm.auto import tqdm

        self.require_finite()
        found = self.translator.translate(self.sources, beam=1)
        # chrF chooses, since it is steadier than BLEU and needs no spaces between words.
        score, in_bleu = chrf(found, self.references).score, bleu(found, self.references).score
        recent, is_best = self.history.losses[-20:], score >= self.best
        with tqdm.external_write_mode():
            print(
                f"step {len(self.history.losses):,}, epoch {self.epochs:.1f}: loss "
                f"{sum(recent) / len(recent):.2f}, validation BLEU {in_bleu:.1f}, "
                f"chrF {score:.1f}{' (best)' * is_best}",
                flush=True,
            )
        if is_best:
            self.translator.save(self.folder.path)
        # The checkpoint comes second. A kill in between then only repeats this validation.
        self.best, self.validated = max(score, self.best), number
        self.checkpoint()

    def require_finite(self) -> None:
        """The very last step may have spoiled the weights, and no loss would have shown it yet."""
        if not all(weight.isfinite().all() for weight in self.model.parameters()):
            raise FloatingPointError

    def checkpoint(self) -> None:
        self.require_finite()
        self.folder.save_checkpoint(
            recipe=asdict(self.recipe),
            subwords=self.translator.tokenizer.model,
            weights=self.model.state_dict(),
            optimizers=[optimizer.state_dict() for optimizer in self.optimizers],
            random=torch.get_rng_state(),
            history=asdict(self.history),
            examples=self.examples,
            validated=self.validated,
            best=self.best,
        )
        self.saved_at = time.monotonic()

    def restore(self, saved: dict[str, Any]) -> None:
        self.model.load_state_dict(saved["weights"])
        for optimizer, state in zip(self.optimizers, saved["optimizers"]):
            optimizer.load_state_dict(state)
        torch.set_rng_state(saved["random"])
        self.history, self.examples = History(**saved["history"]), saved["examples"]
        self.validated, self.best = saved["validated"], saved["best"]
        # Every epoch holds every pair once, so the count of examples says where the sampler was.
        epoch, left = divmod(self.examples, len(self.loader.dataset))
        sizes = torch.tensor([len(batch) for batch in self.loader.batch_sampler.plan(epoch)])
        self.loader.batch_sampler.set_epoch(epoch, start=int((sizes.cumsum(0) <= left).sum()))
        print(f"Going on from step {len(self.history.losses):,}.", flush=True)
