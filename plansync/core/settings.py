"""The settings in `plansync.toml`, each declared once with what it must be."""

import os
import posixpath
import re
from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated, Any, Literal, get_args, get_origin

from msgspec import Meta, Struct, field
from msgspec.structs import asdict, fields, replace

from plansync.core import files
from plansync.core.data import JsonObject, from_fields
from plansync.core.errors import InvalidInput, UsageError
from plansync.core.text import decode, nearest

SETTINGS_FILE = "plansync.toml"
_LARGEST = 1_000_000
_FORBIDDEN_FOLDERS = ("", ".", "..", ".git", ".plansync")

# Each description ends the sentence "NAME must be …".
Flag = Annotated[bool, Meta(description="true or false")]
Count = Annotated[int, Meta(ge=1, le=_LARGEST, description=f"a whole number from 1 to {_LARGEST}")]
Days = Annotated[int, Meta(ge=0, le=_LARGEST, description="a whole number of days")]
Number = Annotated[float, Meta(ge=0, le=_LARGEST, description=f"a number from 0 to {_LARGEST}")]
Text = Annotated[str, Meta(pattern=r"\A[^\0]+\Z", description="text in quotes")]
Texts = Annotated[tuple[Text, ...], Meta(description='a list of strings, such as ["a", "b"]')]
Command = Annotated[
    Text | Annotated[tuple[Text, ...], Meta(min_length=1)],
    Meta(description="a command line, or a list of its words"),
]
GitName = Annotated[
    str, Meta(pattern=r"\A[^-\s\0][^\s\0]*\Z", description='a name in git, such as "origin"')
]
RelativePath = Annotated[str, Meta(description="a relative path inside the project")]
WordList = Annotated[
    tuple[Annotated[str, Meta(pattern=r"\S")], ...],
    Meta(description='a list of words, such as ["Later", "Ideas"]'),
]
Marks = Annotated[
    tuple[Annotated[str, Meta(pattern=r"\A(o|_|[^\w\s\[\]]+)\Z")], ...],
    Meta(description='a list of symbols, such as ["-"]'),
]
Tolerance = Literal["none", "low", "medium", "high"]
Frequency = Literal["per-step", "per-phase", "end-only"]
SEVERITIES: tuple[str, ...] = get_args(Tolerance)


class Order(StrEnum):
    """Which dependencies hold between tasks."""

    PLAN = "plan"  # Stated ones, and those that the order of the plan implies.
    ANY = "any"  # Only stated ones.


class BranchWrites(StrEnum):
    """What a result changes on any branch but the default one."""

    ALL = "all"
    TICKS = "ticks"  # The plan and one new record.
    RECORDS = "records"  # One new record. Its box is ticked on the default branch.


class Words(Struct, frozen=True):
    """The `[words]` table: how authors say that a box is not ordinary work, in any letter case."""

    # The names of sections whose tasks are not meant for now.
    later: WordList = (
        "Ideas",
        "Future",
        "Later",
        "Someday",
        "Deferred",
        "Optional",
        "Nice to have",
        "Nice to haves",
        "Stretch goal",
        "Stretch goals",
        "Parking lot",
        "Out of scope",
        "Non-goals",
    )
    # The names of sections whose boxes check the work above them.
    closing: WordList = (
        "Definition of done",
        "Acceptance criteria",
        "Success criteria",
        "Final checks",
        "Test plan",
        "Verification",
        "Validation checklist",
        "Testing checklist",
        "Exit criteria",
        "Completion criteria",
        "Done when",
        "Done criteria",
        "Self-review",
    )
    # A bare word counts as `WORD:`, `[word]`, `(word)` and `@word`. Anything else, as it stands.
    person: WordList = ("human", "(manual)", "[manual]", "👤")
    # The notes at the end of a task that say it will not be done.
    skipped: WordList = (
        "skipped",
        "cancelled",
        "canceled",
        "won't do",
        "wont do",
        "won't fix",
        "wontfix",
        "not needed",
        "no longer needed",
    )
    # Marks that mean skipped. There are none by default, since Kiro's `[-]` is work in progress.
    skipped_marks: Marks = ()


USUAL_WORDS = Words()


class VerifySettings(Struct, frozen=True):
    """The `[verify]` table: the user's own check of a success."""

    command: Command | None = None  # Your check of a success: a shell line, or a list of words.
    timeout: Number = 600  # Seconds that it may take.
    always: Flag = True  # If false, it runs only with `apply --verify`, and under `work`.
    from_plan: Flag | None = None  # Also run the check that a task names. By default, `work` does.

    @property
    def is_set(self) -> bool:
        return bool(self.command or self.from_plan)

    @property
    def decides_every_success(self) -> bool:
        return self.always and self.is_set


class ClaimSettings(Struct, frozen=True):
    """The `[claims]` table."""

    remote: GitName | None = None  # The git remote through which clones share claims.
    timeout: Number = 20  # Seconds for one fetch or push.


class WorkSettings(Struct, frozen=True):
    """The `[work]` table. Most of these are flags of `plansync work` too."""

    agent: Text | None = None
    command: Command | None = None
    args: Texts = ()  # More arguments for the agent.
    retry_args: Texts = ()  # More from a task's second attempt on, such as a stronger model.
    jobs: Count = 1
    plan: Text | None = None
    task: Text | None = None
    branch: GitName | None = None
    push: Flag = False
    pull_requests: Flag = False
    open_pull_request: Command | None = None  # Opens a pull request, in place of `gh` or the like.
    setup: Command | None = None  # Prepares a worktree. What it makes does not land.
    teardown: Command | None = None  # Runs once for each `setup`.
    protected: Texts = ()  # More files that judge a change, as in `.gitignore`.
    review: Literal["doubts", "always", "person"] = "doubts"
    review_command: Command | None = None  # A reviewer of your own.
    prompt: RelativePath | None = None  # A file whose words are added to each prompt.
    notify: Command | None = None  # Gets an event when a person is needed, and at the end.
    timeout: Number = 1800
    idle_timeout: Number | None = None
    max_cost: Number | None = None
    max_tasks: Count | None = None
    max_time: Number | None = None
    keep_going: Flag = False
    allow_red: Flag = False
    dry_run: Flag = False
    commit_subject: Text = "{title}"  # A commit's first line.


class Limits(Struct, frozen=True):
    """The `[autonomy.limits]` table: how many issues a whole run may have."""

    max_total_warnings: Count = 50  # In one workflow run.
    max_total_errors: Count = 20  # Likewise.
    # Or `truncate`: go on, and list no more.
    on_limit_reached: Literal["stop", "truncate"] = "stop"


class Override(Struct, frozen=True):
    """An `[autonomy.overrides.PHASE]` table."""

    warning_tolerance: Tolerance | None = None
    error_tolerance: Tolerance | None = None
    check_in_frequency: Frequency | None = None


class Autonomy(Struct, frozen=True):
    """The `[autonomy]` table: when a workflow run goes on, checks in or stops."""

    warning_tolerance: Tolerance = "low"  # For workflow runs.
    error_tolerance: Tolerance = "none"  # Likewise.
    check_in_frequency: Frequency = "per-phase"  # Or `per-step`, or `end-only`.
    on_warning: Literal["check_in", "continue", "stop"] = "check_in"  # Or `continue`, or `stop`.
    overrides: dict[str, Override] = {}  # By a phase's name: its own values for the first three.
    limits: Limits = Limits()

    def for_phase(self, phase: str) -> "Autonomy":
        """These settings, with that phase's overrides in place."""
        override = asdict(self.overrides.get(phase, Override()))
        return replace(self, **{name: value for name, value in override.items() if value})


class Settings(Struct, frozen=True):
    """All of `plansync.toml`."""

    plans: Texts | None = None  # Patterns in place of the built-in ones. `**` spans folders.
    extra_plans: Texts = ()  # Patterns to add.
    exclude: Texts = ()  # Patterns to leave out.
    # By default `STATE.md`, or `.planning/STATE.md` if that exists.
    state_file: RelativePath | None = None
    logs_dir: RelativePath = "logs"  # If you change it, move the folder yourself.
    max_attempts: Count = 3  # This many failures escalate a task.
    retention_days: Days = 30  # Older days are archived.
    lock_timeout: Number = 60  # Seconds to wait for other writers.
    claim_minutes: Number = 30  # How long a claim lasts.
    strict: Flag = False  # Refuse results that have warnings.
    date_suffix: Flag = True  # Add `(completed DATE)` to a tick.
    order: Order = Order.PLAN  # With `any`, only stated dependencies hold.
    scrub_patterns: Texts = ()  # Regular expressions for your own secrets.
    verify: VerifySettings = VerifySettings()
    autonomy: Autonomy = field(default_factory=Autonomy)
    words: Words = USUAL_WORDS
    companions: Flag = False  # Also update frameworks' own files.
    branch_writes: BranchWrites = BranchWrites.TICKS  # What a result changes on a branch.
    default_branch: GitName | None = None  # By default `origin/HEAD`, or else a usual name.
    claims: ClaimSettings = ClaimSettings()
    work: WorkSettings = WorkSettings()


def load_settings(root: str) -> Settings:
    """The project's settings. The error for a wrong file names every mistake in it."""
    table = _parse(files.read(os.path.join(root, SETTINGS_FILE)) or b"")
    if not table:
        return Settings()
    if mistakes := " ".join(_mistakes_in(table, Settings, prefix="")):
        raise UsageError(f"{SETTINGS_FILE}: {mistakes}", code="settings")
    settings = from_fields(table, Settings)
    state_file = settings.state_file and _normal(settings.state_file)
    return replace(settings, state_file=state_file, logs_dir=_normal(settings.logs_dir))


def _parse(data: bytes) -> JsonObject:
    try:
        text = decode(data, SETTINGS_FILE)
        if not re.search(r"^\s*[^\s#]", text, re.MULTILINE):
            return {}  # Only comments, as `init` writes it. That needs no parser.
        import tomllib

        return tomllib.loads(text)
    except (ValueError, InvalidInput, RecursionError) as error:
        raise UsageError(f"{SETTINGS_FILE} is not valid TOML: {error}", code="settings") from error


def _mistakes_in(table: JsonObject, shape: Any, prefix: str) -> Iterator[str]:
    """A sentence for each wrong setting. `prefix` is the table's name, such as `verify.`."""
    if get_origin(shape) is dict:
        kinds = dict.fromkeys(table, get_args(shape)[1])
    else:
        kinds = {setting.name: _without_none(setting.type) for setting in fields(shape)}
    for key, value in table.items():
        name = prefix + key
        kind = kinds.get(key)
        if kind is None:
            guess = nearest(key, kinds)
            hint = f"Did you mean {prefix}{guess}?" if guess else f"Known here: {', '.join(kinds)}."
            yield f"{name} is not a setting. {hint}"
        elif not _is_a_table(kind):
            if not _fits(value, kind):
                yield f"{name} must be {_description_of(kind)}."
        elif isinstance(value, dict):
            yield from _mistakes_in(value, kind, f"{name}.")
        else:
            yield f"{name} must be a table: [{name}]."


def _without_none(kind: Any) -> Any:
    return get_args(kind)[0] if type(None) in get_args(kind) else kind


def _is_a_table(kind: Any) -> bool:
    return get_origin(kind) is dict or (isinstance(kind, type) and issubclass(kind, Struct))


def _fits(value: Any, kind: Any) -> bool:
    try:
        from_fields(value, kind)
    except ValueError:
        return False
    return kind != RelativePath or _is_inside_the_project(value)


def _description_of(kind: Any) -> str:
    if get_origin(kind) is Annotated:
        return str(get_args(kind)[-1].description)
    return "one of " + ", ".join(f'"{word}"' for word in get_args(kind) or kind)


def _is_inside_the_project(path: str) -> bool:
    first_folder, _, _ = _normal(path).partition("/")
    return not (first_folder in _FORBIDDEN_FOLDERS or re.match("[A-Za-z]:", path) or "\0" in path)


def _normal(path: str) -> str:
    """Settings are shared between systems, so Windows' spellings count everywhere."""
    return posixpath.normpath(path.replace("\\", "/"))
