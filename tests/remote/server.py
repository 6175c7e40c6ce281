"""GitHub's Actions API and its blob host, as documented, on two loopback ports."""

import contextlib
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "test-token"
PAGE = 2  # GitHub gives up to 100, and may give fewer


class FakeGitHub:
    def __init__(self):
        self.runs, self.artifacts, self.blobs, self.jobs = [], {}, {}, {}
        self.unindexed = set()  # the ids of runs that filtered lists do not show yet
        self.search_limit = 1000
        self.asked, self.blob_headers = [], []
        self.scripted = []  # answers that come before the true ones
        self.api = self.blob_host = None

    def add_run(self, number, artifacts, **facts):
        """A later number is a later run. An artifact of None is listed as expired."""
        self.runs.append(
            {
                "id": number,
                "name": "CI",
                "workflow_id": 1,
                "head_branch": "feature",
                "head_sha": f"{number:x}".rjust(40, "a"),
                "created_at": f"2026-12-{number:02}T10:00:00Z",
                "event": "push",
                "status": "completed",
                "conclusion": "failure",
                "run_attempt": 1,
                "repository": {"full_name": "acme/shop"},
                "head_repository": {"full_name": "acme/shop"},
            }
            | facts
        )
        self.artifacts[number] = []
        for name, data in artifacts.items():
            self.add_artifact(number, name, data)

    def add_artifact(self, run, name, data):
        number = 1000 + len(self.blobs)
        self.blobs[number] = data
        self.artifacts[run].append(
            {
                "id": number,
                "name": name,
                "size_in_bytes": len(data or b""),
                "expired": data is None,
                "digest": "sha256:" + hashlib.sha256(data or b"").hexdigest(),
            }
        )

    def answer_api(self, url, headers):
        self.asked.append(url)
        if self.scripted:
            return self.scripted.pop(0)
        if "Authorization" not in headers:
            return 404, {}, {"message": "Not Found"}
        if headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {}, {"message": "Bad credentials"}
        parts = urlsplit(url)
        path, query = (
            parts.path.removeprefix("/api/v3/repos/acme/shop"),
            dict(parse_qsl(parts.query)),
        )
        runs = {f"/actions/runs/{run['id']}": run for run in self.runs}
        if path == "":
            return 200, {}, {"default_branch": "trunk"}
        if match := re.fullmatch(r"/actions(?:/workflows/(\d+))?/runs", path):
            return self._page("workflow_runs", self._runs(match[1], query), path, query)
        if path.endswith("/jobs") and (run := runs.get(path.removesuffix("/jobs"))):
            return self._page("jobs", self.jobs.get(run["id"], []), path, query)
        if path in runs:
            return 200, {}, runs[path]
        if run := runs.get(path.removesuffix("/artifacts")):
            return self._page("artifacts", self.artifacts[run["id"]], path, query)
        if match := re.fullmatch(r"/actions/artifacts/(\d+)/zip", path):
            if self.blobs[int(match[1])] is None:
                return 410, {}, {"message": "Artifact has expired"}
            return 302, {"Location": f"{self.blob_host}/{match[1]}"}, b""
        return 404, {}, {"message": "Not Found"}

    def answer_blob(self, url, headers):
        self.blob_headers.append(headers)
        return 200, {}, self.blobs[int(url[1:])]

    def _runs(self, workflow, query):
        runs = sorted(self.runs, key=lambda run: -run["id"])
        runs = [run for run in runs if workflow in (None, str(run["workflow_id"]))]
        if "branch" not in query:
            return runs
        found = [
            run
            for run in runs
            if run["head_branch"] == query["branch"]
            and query["status"] in (run["status"], run["conclusion"])
            and run["created_at"] <= query.get("created", "9").removeprefix("<=")
            and run["id"] not in self.unindexed
        ]
        return found[: self.search_limit]

    def _page(self, key, items, path, query):
        page, headers = int(query.get("page", 1)), {}
        if page * PAGE < len(items):
            following = urlencode(query | {"page": page + 1})
            headers["Link"] = f'<{self.api}/repos/acme/shop{path}?{following}>; rel="next"'
        return (
            200,
            headers,
            {"total_count": len(items), key: items[(page - 1) * PAGE : page * PAGE]},
        )


@contextlib.contextmanager
def _serving(answer):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = answer(self.path, self.headers)
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in ({"Content-Length": len(data)} | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def fake_github():
    github = FakeGitHub()
    with _serving(github.answer_api) as api, _serving(github.answer_blob) as github.blob_host:
        github.api = f"{api}/api/v3"
        yield github


def forget_github(monkeypatch, environment):
    """The tests may themselves be running in a workflow, or behind a proxy."""
    for name in list(environment):
        if name.startswith(("GH_", "GITHUB_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GH_CONFIG_DIR", "no-login")
    monkeypatch.setenv("NO_PROXY", "*")
