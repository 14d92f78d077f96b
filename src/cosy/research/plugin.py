"""Register the ablations, X-MAML and LAKM with training. Each is imported only when it is used."""

from cosy.errors import CosyError
from cosy.research.baselines.passages import read_passages
from cosy.research.extra_loss import import_loss
from cosy.research.settings import AblationSettings, XmamlSettings
from cosy.training.fit import register_planner
from cosy.training.labelled import plan_supervised
from cosy.training.run import Run
from cosy.training.splits import EXTRA_READERS
from cosy.training.syntax_planners import plan_counterfactual_loss


def plan_ablations(run: Run) -> None:
    settings = run.settings.group(AblationSettings)
    is_varied = run.model.syntax and settings != AblationSettings()
    if is_varied or settings.norm_penalty or settings.extra_loss:
        from cosy.research.ablations import AblatedLoss

        extra_loss = import_loss(settings.extra_loss) if settings.extra_loss else None
        weight = run.settings.loss.counterfactual_weight
        run.objective.regulariser = AblatedLoss(weight, settings, extra_loss)
        run.objective.has_custom_loss = extra_loss is not None


def check_baselines(run: Run) -> None:
    """Refuse what a baseline cannot be combined with, before any time is spent on parsing."""
    is_meta, has_phrases = run.settings.group(XmamlSettings).meta, "phrases" in run.splits.extra
    if run.targets and (is_meta or has_phrases or run.objective.has_custom_loss):
        raise CosyError("--meta, --phrases and extra_loss need one --task, and not targets.")
    if run.splits.pool and (is_meta or has_phrases):
        raise CosyError("--unlabelled cannot join --meta or --phrases. Leave out one.")
    conflicts = {
        "gradient_checkpointing": run.settings.machine.gradient_checkpointing,  # uses old weights
        "precision=fp16": run.backend.hardware.precision == "fp16",  # the inner step is not scaled
        "batch_size=1": run.settings.training.batch_size == 1,
        "--phrases": has_phrases,
    }
    if is_meta and (conflict := next(filter(conflicts.get, conflicts), None)):
        raise CosyError(f"X-MAML cannot train with {conflict}. Change that setting.")


def plan_baselines(run: Run) -> None:
    if run.settings.group(XmamlSettings).meta:
        from cosy.research.baselines.xmaml import meta_stage

        run.supervised = meta_stage(run)
    elif passages := run.splits.extra.get("phrases"):
        from cosy.research.baselines.lakm import with_phrase_masking

        run.supervised = with_phrase_masking(run, passages)


register_planner(plan_ablations, after=plan_counterfactual_loss)
register_planner(check_baselines, after=plan_ablations)
register_planner(plan_baselines, after=plan_supervised)
EXTRA_READERS["phrases"] = read_passages
