"""List a study's runs, and select those that one command should execute."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from cosy.config.groups import MachineSettings, TrainingSettings
from cosy.config.settings import validated
from cosy.errors import CosyError
from cosy.research.study.arms import Arm
from cosy.research.study.recipe import LANG


@dataclass(frozen=True, eq=False)
class Run:
    arm: Arm
    seed: int
    lang: str | None
    parent: "Run | None"

    @property
    def name(self) -> str:
        return "/".join(filter(None, [self.arm.name, self.lang, f"seed-{self.seed}"]))

    @property
    def ancestors(self) -> list["Run"]:
        """Return the runs that this one starts from, earliest first."""
        return [*self.parent.ancestors, self.parent] if self.parent else []

    @property
    def data(self) -> dict[str, list[str]]:
        """Return the names of its training data, by role."""
        stage = self.arm.stage
        roles = {"train": stage.train, "dev": stage.dev, "phrases": stage.phrases}
        roles["unlabelled"] = stage.unlabelled
        return {role: data.names(self.lang) for role, data in roles.items() if data}

    @property
    def tests(self) -> dict[str, list[str]]:
        return {name: test.names(self.lang) for name, test in self.arm.stage.test.items()}

    @property
    def data_names(self) -> list[str]:
        return [name for names in (*self.data.values(), *self.tests.values()) for name in names]

    @property
    def is_probed(self) -> bool:
        return self.arm.method in self.arm.stage.probe

    def training_spec(self) -> dict[str, Any]:
        """Return everything that determines the model, apart from the machine's settings."""
        stage, chosen = self.arm.stage, self.arm.chosen
        return {
            **{key: chosen[key] for key in chosen if key not in MachineSettings.model_fields},
            **self.data,
            "lang": stage.lang,
            "column": stage.column,
            "adapt" if stage.adapt else "init": self.parent and self.parent.model_key,
        }

    @property
    def model_key(self) -> str:
        return short_hash(self.training_spec())

    def order(self) -> dict[str, Any]:
        """Return everything that determines the result, to check a saved result against."""
        tests = self.arm.stage.test.items()
        scorers = {name: test.scorer for name, test in tests}
        scoring = {"test": self.tests, "scorers": scorers, "probe": self.is_probed}
        whole = [name for name, test in tests if test.whole]
        limits = {name: test.limit for name, test in tests if test.limit}
        sizes = {key: value for key, value in (("whole", whole), ("test_limit", limits)) if value}
        return self.training_spec() | scoring | sizes


def short_hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def make_runs(arms: Sequence[Arm], seeds: Sequence[int]) -> list[Run]:
    """List the runs seed by seed, so that an interrupted study has complete seeds to compare."""
    runs: dict[tuple[Arm, int, str | None], Run] = {}
    for seed in seeds:
        validated(TrainingSettings, {"seed": seed})
        for arm in arms:
            for lang in _languages(arm):
                parent = None
                if arm.parent:
                    parent_lang = lang if arm.parent.stage.each_language else None
                    if not (parent := runs.get((arm.parent, seed, parent_lang))):
                        raise CosyError(
                            f"{arm.name} starts from {arm.parent.name}, which has one model for "
                            "each language. Give it an `each_language` from among those."
                        )
                run = runs[arm, seed, lang] = Run(arm, seed, lang, parent)
                if unfilled := [name for name in run.data_names if LANG in name]:
                    raise CosyError(
                        f"{arm.name}: nothing fills {unfilled[0]}. "
                        "Add `languages` beside it, or `each_language` to the stage."
                    )
    return list(runs.values())


def _languages(arm: Arm) -> Sequence[str | None]:
    for lang in arm.stage.each_language:
        if not re.fullmatch(r"\w[\w-]*", lang):
            raise CosyError(f"{arm.name}: each_language has {lang!r}. Give language codes.")
        for name, test in arm.stage.test.items():
            if test.languages or not all(LANG in data for data in test.data):
                raise CosyError(
                    f"{arm.name} has one model for each language, so its test {name!r} must have "
                    f"{LANG} in each name, and no `languages`."
                )
    return [*arm.stage.each_language] or [None]


def matching(runs: Sequence[Run], patterns: Sequence[str]) -> list[Run]:
    """Select runs by patterns for whole parts of a name, such as `qa/cosy` or `seed-[01]`."""
    selected = set() if patterns else set(runs)
    for pattern in patterns:
        matches = {run for run in runs if fnmatchcase(f"/{run.name}/", f"*/{pattern}/*")}
        if not matches:
            raise CosyError(f"--only {pattern} matches no run. --dry-run lists their names.")
        selected |= matches
    return [run for run in runs if run in selected]


def in_shard(runs: Sequence[Run], shard: str) -> list[Run]:
    """Return one shard's runs. It keeps a model's descendants together, and a seed's if it can."""
    parts = re.fullmatch(r"(\d{1,9})/(\d{1,9})", shard)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise CosyError(f"--shard is {shard!r}, but must be I/N with I from 1 to N, such as 1/4.")
    roots = {run: (run.ancestors or [run])[0] for run in runs}
    ranks = {root: rank for rank, root in enumerate(dict.fromkeys(roots.values()))}
    index, count = int(parts[1]) - 1, int(parts[2])
    return [run for run in runs if ranks[roots[run]] * count // len(ranks) == index]
