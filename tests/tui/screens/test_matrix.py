from flaketui.tui.screens.matrix_table import short_names, wrapped
from tests.support import case, history, scored
from tests.tui.driver import opened


def test_long_names_lose_what_they_all_share_and_wrap_at_separators():
    names = ["openai:chat:small / Be terse.", "openai:chat:large / Be terse."]
    assert short_names(names) == ["small", "large"]
    assert short_names(["py-3.11", "py-3.12"]) == ["py-3.11", "py-3.12"]
    assert short_names(["a-very-long-job-name-", "a-very-long-job-name-2"]) == ["name", "name-2"]
    assert wrapped("ubuntu-24.04-arm-py311", 10) == ["ubuntu-", "24.04-arm-", "py311"]


async def test_it_scrolls_both_ways_beside_the_names_and_the_first_version():
    rows = []
    for job in range(12):
        variant = f"ubuntu-latest-shard{job:02}-default"
        for number in range(30):
            passes = 0 if (number, job) == (7, 9) else 20
            name = f"tests.test_worker::test_case_{number:02}"
            rows += scored(name, passes, 20, variant=variant, output=f"job {job}")
    async with opened(rows, size=(80, 24)) as console:
        await console.press("m")
        assert "[0/20 ▼]" in console.line_with("▶ test_case_07")
        assert "ubuntu-latest-shard09-default" in console.text()
        await console.press("enter")
        assert "job [-0-]{+9+}" in console.text()
        await console.press("escape", "l", "l", "l", "G")
        assert "◀ 12 of 12 " in console.text()
        headings = console.line_with("shard10").strip("┃ ").split()
        assert (headings[0], headings[-1], "shard01" in headings) == ("shard00", "shard11", False)
        assert console.line_with("▶ test_case_29").rstrip("┃ ▁▂▃▄▅▆▇").endswith("[20/20  ]")


async def test_a_job_that_no_longer_runs_has_no_column_and_is_listed_apart():
    retired = history("test_a", "FF", commits="ab", variant="py38")
    rows = [row | {"time": row["time"].replace("2026", "2025")} for row in retired]
    for job, outcomes in {"py312": "PPPP", "py313": "PPPF"}.items():
        rows += history("test_a", outcomes, commits="cdef", variant=job)
    async with opened([row | {"run": row["commit"]} for row in rows], size=(120, 36)) as console:
        await console.click("Jobs")
        listed = ["failed in 1 of 2 jobs", "✗ py313", "✓ py312", "no longer runs in", "✗ py38"]
        assert console.order_of(*listed) == listed
        await console.press("m")
        assert "py312 → py313" in console.text()
        assert "py38" not in console.text()


async def test_the_one_long_name_that_differs_is_whole():
    rows, name = [], "test_paths_are_normalised"
    for job in range(12):
        rows += case(name, "F" if job else "P", variant=f"job-{job}")
        rows += [row for each in range(12) for row in case(f"t{each}", "P", variant=f"job-{job}")]
    async with opened(rows, size=(80, 24)) as console:
        await console.press("m")
        assert "Cases × versions" in console.text()
        assert name in console.text()


async def test_the_diff_of_an_agent_s_equal_answers_has_its_route_its_failure_and_what_changed():
    rows = scored("a", 9, 9, variant="old", output="Booked.", tools=["check", "book"], model="m1")
    failure = {"message": "booked unchecked", "tools": ["book"], "model": "m2"}
    rows += scored("a", 0, 9, variant="new", output="Booked.", **failure)
    async with opened(rows) as console:
        await console.press("m", "enter")
        told = ["[-check-] › book", "✗ booked unchecked", "Changed: model m1 → m2"]
        assert console.order_of(*told) == told
