PHASE = ".planning/phases/01-catalogue"
SUMMARY = f"{PHASE}/01-01-SUMMARY.md"
ROADMAP = ".planning/ROADMAP.md"
REQUIREMENTS = ".planning/REQUIREMENTS.md"
STATE = ".planning/STATE.md"

STORIES = "_bmad-output/implementation-artifacts"
SPRINT = f"{STORIES}/sprint-status.yaml"
STORY = f"{STORIES}/1-1-store-seeds.md"

REGISTRY = "conductor/tracks.md"


def offered(project):
    answer = project.api().next()
    return answer.task.title if answer.task else answer.reason


def progress(project):
    status = project.api().status()
    return status.tasks_done, status.tasks_total


def finish_first_gsd_plan(project):
    project.apply("Store seeds", metadata={"duration_ms": 60_000})
    return project.apply("List seeds", evidence="Listed <all> of them.")
