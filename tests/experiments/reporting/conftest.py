import gzip
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest


class WandbServer(ThreadingHTTPServer):
    """A loopback stand-in for W&B that records what it receives.

    `statuses` maps a kind of request (graphql, stream, file or artifact) to the HTTP status that refuses it.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), WandbHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.statuses, self.runs, self.files, self.stream = {}, [], {}, []

    def get_history(self):
        chunks = [message.get("files", {}).get("wandb-history.jsonl") for message in self.stream]
        return [json.loads(line) for chunk in chunks if chunk for line in chunk["content"]]

    def answer_query(self, query, variables):
        operation = re.search(r"(?:query|mutation)\s+(\w+)", query)[1].lower()
        if operation == "upsertbucket":
            self.runs.append(variables)
            project = {"name": variables.get("project"), "entity": {"name": "team"}}
            return {"upsertBucket": {"bucket": {"id": "1", "name": variables.get("name"), "project": project}}}
        if operation == "createrunfiles":
            files = [{"name": name, "uploadUrl": f"{self.url}/file/{name}"} for name in variables["files"]]
            return {"createRunFiles": {"uploadHeaders": [], "files": files}}
        if operation == "createartifact":
            return {"createArtifact": {"artifact": {"id": "1", "state": "PENDING", "artifactSequence": {}}}}
        if operation in ("createartifactmanifest", "updateartifactmanifest"):
            manifest = {"id": "1", "file": {"uploadUrl": f"{self.url}/artifact/manifest", "uploadHeaders": []}}
            return {f"{operation[:6]}ArtifactManifest": {"artifactManifest": manifest}}
        if operation == "createartifactfiles":
            nodes = [
                {"uploadUrl": f"{self.url}/artifact/{file['name']}", "uploadHeaders": [], "artifact": {"id": "1"}}
                for file in variables["input"]["artifactFiles"]
            ]
            return {"createArtifactFiles": {"files": {"edges": [{"node": node} for node in nodes]}}}
        if operation == "artifacttype":
            return {"project": None}
        return {"viewer": {"id": "1", "entity": "team"}} if "viewer" in operation else {}


class WandbHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body
        kind = "stream" if self.path.endswith("file_stream") else self.path.split("/")[1]
        status, response = self.server.statuses.get(kind, 200), {}
        if status == 200 and kind == "graphql":
            request = json.loads(body)
            response = {"data": self.server.answer_query(request["query"], request.get("variables"))}
        elif status == 200 and kind == "stream":
            self.server.stream.append(json.loads(body))
        elif status == 200:
            self.server.files[self.path] = body
        payload = json.dumps(response).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    do_PUT = do_POST

    def log_message(self, *arguments):
        pass


@pytest.fixture
def wandb_server(monkeypatch):
    """Logs in to a `WandbServer`. WANDB_MODE stays offline, so a test has to ask for the online mode."""
    with WandbServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setitem(os.environ, "WANDB_BASE_URL", server.url)
        monkeypatch.setitem(os.environ, "WANDB_API_KEY", "0" * 40)
        yield server
        server.shutdown()


class OfflineRun:
    """The records of an offline W&B run."""

    def __init__(self, run_directory):
        (self.directory,) = Path(run_directory).glob("wandb/offline-run-*")
        command = [Path(sys.executable).with_name("wandb"), "leet", "inspect", "--json", self.directory]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
        self.records = [json.loads(line) for line in lines]
        self.history = [record["item"] for record in self.select("history")]
        self.keys = {key for row in self.history for key in row}
        self.run = self.select("run")[0]
        self.summary = {key: value for record in self.select("summary") for key, value in record["update"].items()}

    def select(self, kind):
        return [record[kind] for record in self.records if kind in record]

    def read_table(self, key):
        """Reads the copy of a table that charts use, which W&B cuts at 10,000 rows."""
        (path,) = self.directory.glob(f"files/media/table/{key}_[0-9]*.table.json")
        return pd.DataFrame(**json.loads(path.read_text()))


@pytest.fixture
def read_offline_run():
    return OfflineRun
