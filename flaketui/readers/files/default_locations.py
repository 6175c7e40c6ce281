"""Where test runners and eval tools leave their results when they are not told where."""

from pathlib import Path

_PLACES = (
    "test-results",
    "test-reports",
    "test_results",
    "TestResults",
    "*/TestResults",
    "reports",
    "results",
    "ctrf",
    "logs",
    "cypress/results",
    "bazel-testlogs",
    ".deepeval/.latest_test_run.json",
    "target/nextest/*/junit.xml",
    *(
        f"{module}{folder}"
        for module in ("", "*/")
        for folder in ("target/surefire-reports", "target/failsafe-reports", "build/test-results")
    ),
    "junit*.xml",
    "TEST-*.xml",
    "test-results.xml",
    "test-results.json",
    "test_detail.xml",
    "report.xml",
    "results.*",
)


def usual_places(folder: Path) -> list[Path]:
    """Return the default locations that exist in the folder. They may hold no report."""
    return [path for place in _PLACES for path in sorted(folder.glob(place))]
