"""What `--help` and the manual say of the commands: their tasks, and examples of each."""

import click

TASKS = {
    "Get started": ("demo", "init", "completion"),
    "Look at a red build": ("console", "pull", "report", "show"),
    "Find the cause, and test a fix": ("run", "why", "verify"),
    "Decide what makes a build red": ("gate", "quarantine", "baseline"),
    "Follow builds over time": ("history", "health"),
    "Compare prompts, models and judges": ("compare", "judge"),
}

# Each command's examples: the words after `flaketui`, and what they do.
EXAMPLES = {
    "": {
        "demo": "Take a tour of a red build.",
        "results/": "Open your own results in the console.",
        "gate results/": "Rule on them in CI.",
    },
    "demo": {
        "demo": "Take the tour.",
        "demo --samples samples": "Get the sample suites that the tutorials use.",
    },
    "init": {
        "init": "Set up the gate for the tests that this project has.",
        "init -- pytest --junitxml {report}": "Set it up for a test command of your own.",
    },
    "completion": {"completion bash": "Print the script for bash."},
    "console": {
        "results/": "Open a folder of results.",
        "linux=results/linux windows=results/windows": "Open two jobs as variants.",
    },
    "pull": {
        "pull": "Open this branch's latest red build.",
        "pull --history 20 --into ci-results": "Save it, with 20 earlier builds.",
    },
    "report": {
        "report results/": "Print the report.",
        "report results/ --out report.md": "Also write it as Markdown.",
    },
    "show": {"show tests/test_cart.py::test_total results/": "Print the evidence on one test."},
    "run": {
        "run suite.toml --provider my_bot:answer --tui": "Watch a suite run on your function.",
        "run suite.toml --against main": "Compare your working tree with main.",
        "run --runs 20 -- pytest --junitxml {report}": "Run a test command 20 times.",
    },
    "why": {
        "why --from results/": "Explain each problem that makes the build red.",
        "why tests/test_cart.py::test_total --budget 60": "Spend up to a minute on one test.",
    },
    "verify": {
        "verify tests/test_cart.py::test_total --from results/": "Test the fix of one failure.",
        "verify returns --release": "Also end its quarantine, if it is fixed.",
    },
    "gate": {
        "gate results/": "Rule on a build.",
        "gate results/ --profile pr --base origin/main": "Rule on a pull request's build.",
    },
    "quarantine add": {
        'quarantine add returns --from results/ --reason "Its wording varies"': "Quarantine a case."
    },
    "quarantine audit": {"quarantine audit --from results/": "See which entries need attention."},
    "quarantine list": {"quarantine list --from results/": "List the entries with their rates."},
    "quarantine remove": {"quarantine remove returns": "Release a case."},
    "quarantine renew": {"quarantine renew returns --expires 14d": "Give an entry two more weeks."},
    "quarantine resolve": {"quarantine resolve --keep ours": "Merge, and let your side win."},
    "baseline accept": {
        "baseline accept nightly/": "Make these results the baseline.",
        "baseline accept results/ --case returns": "Accept one new or edited case.",
    },
    "baseline forget": {"baseline forget returns": "Forget a case that you deleted."},
    "baseline rename": {"baseline rename returns returns_policy": "Follow a case to its new id."},
    "history add": {
        "history add results/": "Store a build.",
        "history add --each old-reports/": "Store earlier builds, one for each file.",
    },
    "history export": {"history export > history.jsonl": "Save the history in one file."},
    "history list": {"history list": "See which builds are stored."},
    "history prune": {"history prune --keep-days 90": "Drop builds that are over 90 days old."},
    "history sync": {"history sync --read-only": "Fetch the builds that CI has stored."},
    "health": {"health --days 90 --out health.md": "Sum up the last 90 days, also as Markdown."},
    "compare": {"compare old=before/ new=after/": "Compare two sets of results."},
    "judge calibrate": {"judge calibrate labels.csv": "Compare the judge with your labels."},
    "judge compare": {"judge compare --judge my_judge:grade": "Try another judge."},
    "judge export": {"judge export --out labels.csv": "Write a table for you to label."},
    "judge noise": {"judge noise --runs 10": "Have each output judged ten times."},
}


def add_examples(command: click.Command, name: str) -> None:
    """End the help of a command, and of its subcommands, with their examples.

    A group that has none of its own shows the first example of each subcommand.
    """
    examples = dict(EXAMPLES.get(name, {}))
    if isinstance(command, click.Group):
        for word, subcommand in sorted(command.commands.items()):
            add_examples(subcommand, f"{name} {word}")
            examples.update(list(EXAMPLES[f"{name} {word}"].items())[:1])
    lines = [f"  # {does}\n  flaketui {words}" for words, does in examples.items()]
    command.epilog = "\n".join(["\b", "Examples:", *lines])  # \b keeps click from wrapping them
