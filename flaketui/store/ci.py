"""What a CI service's variables say about the present build."""

from collections.abc import Mapping
from typing import NamedTuple


class CiBuild(NamedTuple):
    """The facts of one CI run. Outside CI they are all None."""

    id: str | None = None
    branch: str | None = None
    commit: str | None = None
    target: str | None = None  # the branch that a pull request is to be merged into
    base: str | None = None
    default_branch: str | None = None


OUTSIDE_CI = CiBuild()

# For each service, the variables that may hold each of those facts, best first.
_SERVICES = (
    ("GITHUB_RUN_ID", "GITHUB_HEAD_REF GITHUB_REF_NAME", "GITHUB_SHA", "GITHUB_BASE_REF", "", ""),
    (
        "CI_PIPELINE_ID",
        "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME CI_COMMIT_BRANCH CI_COMMIT_REF_NAME",
        "CI_COMMIT_SHA",
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
        "CI_MERGE_REQUEST_TARGET_BRANCH_SHA CI_MERGE_REQUEST_DIFF_BASE_SHA",
        "CI_DEFAULT_BRANCH",
    ),
    (
        "BUILDKITE_BUILD_ID",
        "BUILDKITE_BRANCH",
        "BUILDKITE_COMMIT",
        "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
        "",
        "BUILDKITE_PIPELINE_DEFAULT_BRANCH",
    ),
    ("CIRCLE_WORKFLOW_ID CIRCLE_BUILD_NUM", "CIRCLE_BRANCH CIRCLE_TAG", "CIRCLE_SHA1", "", "", ""),
    ("BUILD_TAG", "CHANGE_BRANCH BRANCH_NAME GIT_BRANCH", "GIT_COMMIT", "CHANGE_TARGET", "", ""),
)


def ci_build(environment: Mapping[str, str]) -> CiBuild:
    """Read the variables of GitHub Actions, GitLab, Buildkite, CircleCI or Jenkins."""

    def first_set(names: str) -> str | None:
        return next(filter(None, map(environment.get, names.split())), None)

    builds = (CiBuild(*map(first_set, service)) for service in _SERVICES)
    build = next((each for each in builds if each.id), OUTSIDE_CI)
    if build.target and build.branch in (build.target, build.default_branch or "main", "master"):
        # A fork's "main" must not pass for the project's. No real branch has a space in its name.
        return build._replace(branch=f"{build.branch} (fork)")
    # Jenkins's Git plugin puts the remote's name first.
    return build._replace(branch=build.branch and build.branch.removeprefix("origin/"))
