"""Plays a workflow's jobs: its shell steps really run, and its actions are stood in for."""

import contextlib
import io
import os
import re
import shutil
import socket
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from flaketui.cli.main import main
from tests.remote.server import TOKEN

WORKFLOW = Path(".github/workflows/flaketui.yml")
# Starting Python would take most of the time, so the shell asks this process to run the command.
IN_THIS_PROCESS = """flaketui() {
  printf '%s\\0' "$@" > "$RUNNER_TEMP/arguments"; env -0 > "$RUNNER_TEMP/variables"
  echo >&0; local code; read -r code
  cat "$RUNNER_TEMP/stdout"; cat "$RUNNER_TEMP/stderr" >&2; return "$code"
}
"""


def _bash(script, job, environment):
    if not os.environ.get("FLAKETUI_SLOW"):
        script = IN_THIS_PROCESS + script
    ours, theirs = socket.socketpair()
    with ours, theirs, (job.home / "log").open("wb") as log:
        command = ["bash", "-eo", "pipefail", "-c", script]
        streams = {"stdin": theirs, "stdout": log, "stderr": log}
        with subprocess.Popen(command, cwd=job.work, env=environment, **streams) as shell, ours:
            theirs.close()
            while ours.recv(1):
                ours.sendall(b"%d\n" % _flaketui(job))
    return shell.returncode


def _flaketui(job):
    arguments, variables = (
        (job.home / name).read_text("utf-8").split("\0")[:-1] for name in ("arguments", "variables")
    )
    with contextlib.chdir(job.work):
        environment = dict(each.split("=", 1) for each in variables)
        result = CliRunner().invoke(main, arguments, env=environment, catch_exceptions=False)
    (job.home / "stdout").write_bytes(result.stdout_bytes)
    (job.home / "stderr").write_bytes(result.stderr_bytes)
    return result.exit_code


class Actions:
    def __init__(self, github, folder, installs=False, **variables):
        yaml = pytest.importorskip("yaml")
        self.workflow = yaml.safe_load(WORKFLOW.read_text("utf-8"))
        self.github, self.folder, self.installs = github, folder, installs
        self.variables, self.caches, self.origin = variables, {}, Path.cwd()
        self.jobs_played = 0

    def start(self, number, event, branch="trunk"):
        """A run, or its next attempt."""
        for earlier in self.github.runs:
            earlier.update(status="completed", conclusion="success")
        self.run = next((run for run in self.github.runs if run["id"] == number), None)
        if self.run is None:
            self.github.add_run(number, {}, event=event, head_branch=branch, run_attempt=0)
            self.run = self.github.runs[-1]
        self.run.update(status="in_progress", conclusion=None)
        self.run["run_attempt"] += 1

    def play(self, name, shard=None):
        """None if the job's condition leaves it out."""
        self.jobs_played += 1
        home = self.folder / f"runner-{self.jobs_played}"
        job = SimpleNamespace(failed=[], log="", home=home, work=home / "work", summary="")
        job.facts = {
            "github.run_id": self.run["id"],
            "github.run_attempt": self.run["run_attempt"],
            "github.event_name": self.run["event"],
            "github.ref_name": self.run["head_branch"],
            "github.event.repository.default_branch": "trunk",
            "github.token": TOKEN,
            "matrix.shard": shard,
            "strategy.job-total": 2,
        } | {
            f"{kind}.{key}": v for key, v in self.variables.items() for kind in ("vars", "secrets")
        }
        described = self.workflow["jobs"][name]
        if not self._is_due(described, job):
            return None
        job.work.mkdir(parents=True)
        for step in described["steps"]:
            if self._is_due(step, job):
                passed = self._shell(step, job) if "run" in step else self._action(step, job)
                job.facts[f"steps.{step.get('id')}.outcome"] = "success" if passed else "failure"
                if not passed and self._filled(step.get("continue-on-error"), job) != "True":
                    job.failed.append(step["name"])
        return job

    def _is_due(self, step, job):
        condition = step.get("if", "${{ True }}")
        heeds_failure = "cancelled()" not in condition and "failure()" not in condition
        return self._filled(condition, job) == "True" and not (job.failed and heeds_failure)

    def _filled(self, text, job):
        def value(expression):
            python = re.sub(
                r"\b(github|steps|matrix|strategy|vars|secrets)\.[\w.-]+",
                lambda name: repr(job.facts.get(name[0], "")),
                expression[1],
            )
            for theirs, ours in (("&&", "and"), ("||", "or"), ("!cancelled()", "True")):
                python = python.replace(theirs, ours)
            functions = {
                "failure": lambda: bool(job.failed),
                "hashFiles": lambda file: "hash" if (job.work / file).exists() else "",
            }
            return str(eval(python, functions))

        return re.sub(r"\$\{\{ (.*?) \}\}", value, str(text))

    def _shell(self, step, job):
        if step["name"].startswith("Install") and not self.installs:
            return True
        output, summary = job.home / "output", job.home / "summary"
        output.write_text("")
        summary.write_text("")
        own = self.workflow["env"] | step.get("env", {})
        environment = os.environ | {name: self._filled(text, job) for name, text in own.items()}
        programs = self.installs or Path(sys.executable).parent
        environment |= {
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "XDG_CACHE_HOME": str(job.home / ".cache"),
            "XDG_DATA_HOME": str(job.home / ".local/share"),
            "RUNNER_TEMP": str(job.home),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # The others here are slow to import.
            "PYTEST_ADDOPTS": "-p flaketui",
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": self.github.api,
            "GITHUB_REPOSITORY": "acme/shop",
            "GITHUB_EVENT_NAME": self.run["event"],
            "GITHUB_REF_NAME": self.run["head_branch"],
            "GITHUB_RUN_ID": str(self.run["id"]),
            "GITHUB_RUN_ATTEMPT": str(self.run["run_attempt"]),
            "GITHUB_OUTPUT": str(output),
            "GITHUB_STEP_SUMMARY": str(summary),
        }
        exit_code = _bash(step["run"], job, environment)
        job.log += (job.home / "log").read_text("utf-8")
        job.summary += summary.read_text("utf-8")
        for name, _, value in (line.partition("=") for line in output.read_text().splitlines()):
            job.facts[f"steps.{step['id']}.outputs.{name}"] = value
        return exit_code == 0

    def _action(self, step, job):
        given = {name: self._filled(text, job) for name, text in step.get("with", {}).items()}
        paths = given.get("path", "").split()
        places = [job.home / each[2:] if each[0] == "~" else job.work / each for each in paths]
        match step["uses"].partition("@")[0].removeprefix("actions/"):
            case "checkout":
                depth = given.get("fetch-depth", "1")
                shallow = [] if depth == "0" else ["--depth", depth]
                clone = ["git", "clone", "-q", *shallow, self.origin.as_uri(), "."]
                subprocess.run(clone, cwd=job.work, check=True)
                # On GitHub every job has the same path, and stored runs are found by it.
                job.work = self._at_the_usual_place(job.work)
            case "upload-artifact":
                return self._upload(given, *places)
            case "download-artifact":
                for each in self.github.artifacts[self.run["id"]]:
                    with zipfile.ZipFile(io.BytesIO(self.github.blobs[each["id"]])) as archive:
                        archive.extractall(places[0] / each["name"])
            case "cache/save":
                self.caches[given["key"]] = [self._kept(place) for place in places]
            case "cache/restore":
                keys = [key for key in self.caches if key.startswith(given["restore-keys"])]
                for kept, place in zip(self.caches[keys[-1]] if keys else (), places, strict=False):
                    if kept:
                        shutil.copytree(kept, place)
        return True

    def _at_the_usual_place(self, clone):
        shutil.rmtree(self.folder / "work", ignore_errors=True)
        return clone.rename(self.folder / "work")

    def _kept(self, place):
        copy = self.folder / "caches" / str(len(self.caches)) / place.name
        return place.is_dir() and shutil.copytree(place, copy)

    def _upload(self, given, place):
        files = [place] if place.is_file() else sorted(place.glob("*"))
        if files:
            with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
                for file in files:
                    archive.write(file, file.name)
            self.github.add_artifact(self.run["id"], given["name"], data.getvalue())
        return bool(files) or given.get("if-no-files-found") != "error"
