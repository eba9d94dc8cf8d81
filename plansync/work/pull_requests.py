"""`work --pull-requests`: each change gets a branch of its own, and people merge it."""

import shutil
import threading
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from plansync.commands.verify import Command, telling_line
from plansync.core import files, processes
from plansync.core.errors import UsageError
from plansync.core.git_network import Refused
from plansync.core.text import dollars, indented, slug, utf8
from plansync.records.record import DOUBTS
from plansync.state.lookup import find_task
from plansync.state.peers import PULL_REQUESTS, SharedRecord
from plansync.state.snapshot import Snapshot
from plansync.work.entries import commit_on, differences
from plansync.work.job import Job
from plansync.work.message import TRAILER, as_words, title_of
from plansync.work.run import Conflict, Moved, NeedsAPerson, Run
from plansync.work.scheduler import Scheduler
from plansync.work.store import Attempt, Stage, Store

_SECONDS_TO_OPEN = 120
_GRADES = {
    "proved": "the check passes, and its new tests fail without its code",
    "checked": "the check passes",
    "claimed": "there is no check, so this is the agent's word",
}


class Awaited(Struct, frozen=True):
    """A task whose pull request is not merged yet."""

    task: str
    title: str
    branch: str


class PullRequests:
    """As a `Branch`, it is the remote's, which only a merge can advance."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._network = run.network()
        self._tracking = f"refs/remotes/{self._network.remote}/"
        self._lock = threading.Lock()

    def latest(self) -> str:
        branch = self._run.branch
        with self._lock:
            tip = self._network.fetch_branch(branch, into=self._tracking + branch)
        if tip is None:
            raise UsageError(f"{self._network.remote} has no branch {branch}. Push it first.")
        return tip

    def advance(self, old: str, new: str) -> None:
        raise Moved

    def branches(self) -> set[str]:
        """Those of tasks, as the remote has them now."""
        here = self._tracking + PULL_REQUESTS
        with self._lock:
            self._network.fetch(f"+refs/heads/{PULL_REQUESTS}*:{here}*")
        refs = self._run.git.text("for-each-ref", "--format=%(refname)", here).split()
        return {ref.removeprefix(self._tracking) for ref in refs}

    def with_its_code(self, job: Job) -> Job:
        """A task that is redone goes on from its pull request, with what people have added."""
        run = self._run
        tip = None if job.earlier and job.earlier.can_be_resumed else self._tip_of(_branch_for(job))
        fork = tip and run.git.merge_base(tip, job.base)
        if not (tip and fork):
            return job
        changed = differences(run.git, fork, tip)
        code = {
            path: changed[path].new
            for path in changed
            if not run.layout.is_a_log(path.removeprefix(run.git.prefix))
        }
        earlier = Attempt(
            files.unique(),
            job.address,
            wording="",
            stage=Stage.RECORDED,
            pull_request=tip,
            is_unfinished=True,
            commit=commit_on(run.git, run.folder, fork, code),
        )
        store = Store(run)
        if job.earlier:
            store.forget(job.earlier)
        return replace(job, earlier=store.keep_with_its_change(earlier))

    def _tip_of(self, branch: str) -> str | None:
        return self._run.git.commit(self._tracking + branch) if branch in self.branches() else None

    def push(self, commit: str, attempt: Attempt, job: Job) -> str:
        """Returns the branch. Raises `Conflict` if people have added to it meanwhile."""
        git = self._run.git
        branch = _branch_for(job)
        old = self._tip_of(branch)
        if old and not self._is_only_ours(old, commit):
            if old != attempt.pull_request:
                raise Conflict(f"the branch {branch}")
            # Their commits stay in its history.
            message = git.text("log", "-1", "--format=%B", commit)
            parents = ("-p", old, "-p", f"{commit}^")
            commit = git.text("commit-tree", *parents, "-m", message, f"{commit}^{{tree}}")
        lease = f"--force-with-lease=refs/heads/{branch}:{old or ''}"
        try:
            self._run.network(for_a_branch=True).push(commit, f"refs/heads/{branch}", lease)
        except Refused as refusal:
            message = f"The push of {branch} was refused. {refusal} The finished change is kept."
            raise NeedsAPerson(message, code="push-refused") from None
        return branch

    def turned_down(self, scheduler: Scheduler) -> list[tuple[Attempt, Job]]:
        """A block for each task whose branch was deleted unmerged."""
        # In this order, a pull request that is opened or merged meanwhile is never taken for one.
        with scheduler.view() as snapshot:
            before = awaited_in(snapshot)
        branches = self.branches()
        scheduler.catch_up()
        blocks = []
        with scheduler.view() as snapshot:
            for gone in awaited_in(snapshot):
                if gone not in before or gone.branch in branches:
                    continue
                task = find_task(snapshot, gone.task, None)
                job = scheduler.job_for(task, f"{self._run.name}-0", snapshot)
                error = f"The branch of its pull request, {gone.branch}, was deleted unmerged."
                block = {"status": "blocked", "task_name": gone.task, "error": error}
                blocks.append((Attempt(files.unique(), job.address, "", reported=block), job))
        return blocks

    def _is_only_ours(self, old: str, new: str) -> bool:
        messages = self._run.git.text("log", "-z", "--format=%B", f"{new}..{old}").split("\0")[:-1]
        return all(f"\n{TRAILER}: " in message for message in messages)

    def open(
        self, branch: str, work: Sequence[tuple[Attempt, Job]], news: list[SharedRecord]
    ) -> str:
        """Returns what a person should be told."""
        run = self._run
        title = run.settings.commit_subject.replace("{title}", title_of(work[-1][1]))
        text = "\n\n".join(_paragraphs(work, news)) + "\n"
        command = run.settings.open_pull_request or self._usual_command(branch, title, text)
        if command is None:
            return f"Open a pull request from {branch}."
        variables = {"PLANSYNC_BRANCH": branch, "PLANSYNC_TITLE": title}
        ended = processes.run(
            command, run.layout.root, variables, _SECONDS_TO_OPEN, feed=utf8(text)
        )
        if ended.exit_code == 0:
            address = [word for word in ended.output.split() if word.startswith("http")]
            return f"Its pull request is {address[-1] if address else f'from {branch}'}."
        return (
            f"Open a pull request from {branch}, unless it has one. ({telling_line(ended.output)})"
        )

    def _usual_command(self, branch: str, title: str, text: str) -> Command | None:
        url = self._run.git.setting(f"remote.{self._network.remote}.url").lower()
        host = url.split("://")[-1].split("/")[0]
        base = self._run.branch
        command = ["tea", "pulls", "create", f"--head={branch}", f"--base={base}"]
        about = [f"--title={title}", f"--description={text}"]
        if "github" in host:
            command = ["gh", "pr", "create", f"--head={branch}", f"--base={base}"]
            about = [f"--title={title}", "--body-file=-"]
        elif "gitlab" in host:
            command = ["glab", "mr", "create", "--yes"]
            command += [f"--source-branch={branch}", f"--target-branch={base}"]
        return [*command, *about] if host and shutil.which(command[0]) else None


def _branch_for(job: Job) -> str:
    return PULL_REQUESTS + slug(job.task.ref.replace(".", "-"), 100)


def awaited_in(snapshot: Snapshot) -> list[Awaited]:
    awaited = {}
    for shared in snapshot.records.shared:
        task = snapshot.records.locate(shared.row.address)
        branch = shared.branch or ""
        is_open = branch.startswith(PULL_REQUESTS) and not shared.is_merged
        if task and is_open and not task.is_done and snapshot.claims.finished_elsewhere(task):
            awaited[task] = Awaited(snapshot.ref(task), snapshot.title(task), branch)
    return sorted(awaited.values(), key=lambda each: each.branch)


def _paragraphs(work: Sequence[tuple[Attempt, Job]], news: list[SharedRecord]) -> Iterator[str]:
    grades = {shared.row.id: shared.row.evidence_source for shared in news}
    for attempt, job in work:
        grade = grades[attempt.id]
        cost = attempt.result.figure("cost_usd")
        doubts = [note.message for note in attempt.warnings if note.code in DOUBTS]
        yield from ("## The task", _quoted(f"{job.task.ref} in {job.task.plan}\n\n{job.task.text}"))
        yield from ("## Evidence", f"**{grade.capitalize()}:** {_GRADES[grade]}.")
        if attempt.result.evidence.strip():
            yield _quoted(attempt.result.evidence)
        yield f"Cost of this attempt: {'not reported' if cost is None else dollars(cost)}."
        if doubts:
            yield from ("## Look closely", *map(_quoted, doubts))
        if attempt.added_tasks:
            titles = "\n".join(task.title for task in attempt.added_tasks)
            yield from ("## Tasks that the agent would add", _quoted(titles))


def _quoted(text: str) -> str:
    """A squash may copy this into a commit's message, where a code block protects nothing."""
    return indented(as_words(text.rstrip()), width=4)
