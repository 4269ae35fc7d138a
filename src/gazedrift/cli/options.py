"""Options and displays that several commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter, validators

import gazedrift as gd
from gazedrift.data.thresholds import THRESHOLDS, Thresholds
from gazedrift.errors import InputError

Repeatable = Annotated[list[str] | None, Parameter(negative="")]
Switch = Annotated[bool, Parameter(negative="")]
Files = Annotated[list[Path], Parameter(negative="")]
Repeats = Annotated[int, Parameter(validator=validators.Number(gte=1))]
Seed = Annotated[int | None, Parameter(validator=validators.Number(gte=0))]


@Parameter(name="*", group="Two-step data")
@dataclass(frozen=True, kw_only=True)
class TwoStepReading:
    column: Repeatable = None
    """Your name for a native column, as in `--column reward=won`, or `--column block=` to ignore
    one. May be repeated."""
    missed: Annotated[Repeatable, Parameter(allow_leading_hyphen=True)] = None
    """A code of a missed choice. May be repeated."""
    everyone: Switch = False
    """Keep the people whom Kool's file marks as left out."""

    def read(self, files: list[Path], time_unit: Literal["ms", "s"] | None) -> Any:
        return gd.two_step.read(
            files,
            columns=_texts("--column", self.column, "NATIVE=YOURS, such as reward=won"),
            missed=self.missed or (),
            time_unit=time_unit,
            everyone=self.everyone,
        )

    def refuse(self) -> None:
        if given := [f"--{name}" for name, value in vars(self).items() if value]:
            raise InputError(
                f"{given[0]} is for two-step data. Add --two-step, or name columns with --map."
            )


NATIVE_TWO_STEP = TwoStepReading()


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class Reading(Thresholds):
    mapping: Path | None = None
    """A TOML file that says what the columns and codes of an unknown layout mean."""
    map: Repeatable = None
    """One entry of such a mapping, as in `--map subject=subj`. May be repeated."""
    time_unit: Literal["ms", "s"] | None = None
    """The unit of the file's times. Needed only when it is ambiguous."""
    deadline: str | None = None
    """The ms allowed for a response, their column, or `none`. Missed trials are then censored."""

    def read(self, files: list[Path]) -> "gd.Data":
        return gd.read(files, **self.arguments())

    def arguments(self) -> dict[str, Any]:
        """These options as the arguments of `gazedrift.read`."""
        deadline: float | str | None = self.deadline
        with suppress(ValueError):
            deadline = float(self.deadline or "")
        given = {"mapping": self._entries(), "time_unit": self.time_unit, "deadline": deadline}
        return given | self._thresholds()

    def read_two_step(self, files: list[Path], layout: TwoStepReading) -> Any:
        if self.mapping or self.map or self.deadline:
            raise InputError(
                "Two-step data take no --mapping, --map or --deadline. Name columns with --column."
            )
        if names := [name for name in self._thresholds() if name != "max_gap"]:
            raise InputError(f"Two-step data take no --{names[0].replace('_', '-')}.")
        return layout.read(files, self.time_unit)

    def _thresholds(self) -> dict[str, Any]:
        """Those that were typed. By identity, so that a typed 500 also overrides a mapping."""
        values = {name: getattr(self, name) for name in THRESHOLDS}
        return {name: x for name, x in values.items() if x is not getattr(Thresholds, name)}

    def inputs(self, files: list[Path]) -> list[Path]:
        """Every file that `read` may open, with those that patterns and mappings stand for."""
        from gazedrift.data.files import expanded
        from gazedrift.data.mapping.settings import is_mapping_file, load_mapping

        given: list[Any] = [found for each in files for found in expanded(each)]
        mappings = [self._entries(), *map(load_mapping, filter(is_mapping_file, given))]
        named = [x for each in mappings for xs in each.values() if isinstance(xs, list) for x in xs]
        return [each for each in (*given, *named, self.mapping) if isinstance(each, Path)]

    def _entries(self) -> dict[str, Any]:
        from gazedrift.data.mapping.settings import Loaded, load_mapping

        typed = _texts("--map", self.map, "KEY=TEXT, such as subject=subj")
        return Loaded((load_mapping(self.mapping) if self.mapping else {}) | load_mapping(typed))


@Parameter(name="*", group="Fit")
@dataclass(frozen=True, kw_only=True)
class Fitting:
    by: Repeatable = None
    """Fit each level of this column separately, as in `--by subject`. May be repeated."""
    fix: Repeatable = None
    """Hold a parameter at a value, as in `--fix theta=1`. May be repeated."""
    formula: Repeatable = None
    """Let a parameter depend on columns, as in `--formula "theta ~ condition"`. May be repeated."""

    def estimated(self, model: Any, data: Any) -> list[str]:
        """The parameters that a fit would estimate. A wrong --fix or --formula is an error."""
        from gazedrift.inference.formulas import parse_all
        from gazedrift.models.verbs import likelihood_of

        likelihood = likelihood_of(model, data)
        fixed = likelihood.check(assignments("--fix", self.fix), complete=False)
        free = [search.name for search in likelihood.searches(fixed)]
        parse_all(self.formula, free, fixed)
        return free

    def fit(self, model: Any, data: Any, otherwise_by: Any = None, **more: Any) -> "gd.Fit":
        fixed, by = assignments("--fix", self.fix), self.by or otherwise_by
        with progress_bar("Fitting") as progress:
            return gd.fit(
                model, data, by=by, fix=fixed, formulas=self.formula, progress=progress, **more
            )


@Parameter(name="*", group="Cluster")
@dataclass(frozen=True, kw_only=True)
class Cluster:
    scheduler: str | None = None
    """Work on the Dask cluster at this address, such as tcp://node1:8786."""

    @contextmanager
    def client(self) -> Iterator[Any]:
        """A Dask client, or None without --scheduler."""
        if self.scheduler is None:
            yield None
            return
        from gazedrift.inference.cluster import connect

        with connect(self.scheduler) as client:
            yield client


def _texts(option: str, given: list[str] | None, form: str) -> dict[str, str]:
    typed: dict[str, str] = {}
    for entry in given or []:
        key, equals, text = (part.strip() for part in entry.partition("="))
        if not equals:
            raise InputError(f"{option} takes {form}, not {entry!r}.")
        if key in typed:
            raise InputError(f"{option} gives {key} twice.")
        typed[key] = text
    return typed


def assignments(option: str, given: list[str] | None) -> dict[str, float]:
    values: dict[str, float] = {}
    for assignment in (part for each in given or [] for part in each.split(",")):
        name, _, value = map(str.strip, assignment.partition("="))
        if name in values:
            raise InputError(f"{option} gives {name} twice.")
        try:
            values[name] = float(value)
        except ValueError:
            raise InputError(
                f"{option} takes NAME=NUMBER, such as theta=0.3, not {','.join(given or [])!r}."
            ) from None
    return values


@contextmanager
def progress_bar(activity: str) -> Iterator[Callable[[int, int], None]]:
    """Show progress on a terminal, and nothing when the output is a file."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = (SpinnerColumn(), activity, BarColumn(), TimeElapsedColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(activity, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
