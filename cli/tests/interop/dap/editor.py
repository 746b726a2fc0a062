"""A client of `hornito dap` that checks every message against the protocol's JSON schema."""

import json
import queue
import subprocess
import threading
from functools import cache
from importlib.metadata import distribution

from jsonschema import Draft4Validator

# Microsoft's adapter for Python carries a copy of the schema.
SCHEMA = "debugpy/_vendored/pydevd/_pydevd_bundle/_debug_adapter/debugProtocol.json"
PATIENCE = 120


@cache
def definitions():
    return json.loads(distribution("debugpy").locate_file(SCHEMA).read_bytes())["definitions"]


@cache
def validator(name):
    reference = f"#/definitions/{name[0].upper()}{name[1:]}"
    return Draft4Validator({"$ref": reference, "definitions": definitions()})


def validate(message):
    if message["type"] == "event":
        name = message["event"] + "Event"
    else:
        name = (message["command"] if message["success"] else "error") + "Response"
    validator(name).validate(message)


class Editor:
    def __init__(self, hornito, directory):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([hornito, "dap"], stdin=pipe, stdout=pipe, cwd=directory)
        self.sent = 0
        self.messages = []
        self.unseen = []
        self.inbox = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        """Anything but a message ends the reading, and so fails the test."""
        stream = self.process.stdout
        while (header := stream.readline()).startswith(b"Content-Length: "):
            if stream.readline() != b"\r\n":
                break
            self.inbox.put(stream.read(int(header.split()[1])))
        self.inbox.put(header or None)

    def _receive(self):
        content = self.inbox.get(timeout=PATIENCE)
        if content is None:
            return False
        message = json.loads(content)
        validate(message)
        self.messages.append(message)
        self.unseen.append(message)
        assert message["seq"] == len(self.messages)
        return True

    def take(self, is_wanted):
        """The first message of a kind that has not been taken yet."""
        while not (found := [message for message in self.unseen if is_wanted(message)]):
            assert self._receive(), f"the adapter has ended after {self.messages[-3:]}"
        self.unseen.remove(found[0])
        return found[0]

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def write_content(self, content):
        self.write(b"Content-Length: %d\r\n\r\n%s" % (len(content), content))

    def respond_to(self, command, arguments):
        self.sent += 1
        request = {"seq": self.sent, "type": "request", "command": command, "arguments": arguments}
        self.write_content(json.dumps(request, default=str, ensure_ascii=False).encode())
        return self.take(lambda message: message.get("request_seq") == self.sent)

    def ask(self, command, **arguments):
        response = self.respond_to(command, arguments)
        assert response["success"], response
        return response.get("body")

    def refusal(self, command, **arguments):
        response = self.respond_to(command, arguments)
        assert not response["success"], response
        return response["message"]

    def event(self, *names):
        return self.take(lambda message: message.get("event") in names).get("body")

    def output(self, category):
        bodies = [message["body"] for message in self.messages if message.get("event") == "output"]
        return "".join(body["output"] for body in bodies if body["category"] == category)

    def await_output(self, category, text):
        while text not in self.output(category):
            assert self._receive()

    def initialize(self, **arguments):
        self.ask("initialize", adapterID="hornito", supportsVariableType=True, **arguments)
        self.event("initialized")

    def launch(self, **options):
        self.initialize()
        self.ask("launch", **options)

    def break_at(self, source, *breakpoints):
        """A source is a path or what a frame gave, and a breakpoint is a line or in full."""
        source = source if isinstance(source, dict) else {"path": source}
        given = [it if isinstance(it, dict) else {"line": it} for it in breakpoints]
        return self.ask("setBreakpoints", source=source, breakpoints=given)["breakpoints"]

    def start(self):
        self.ask("configurationDone")
        return self.stop()

    def move(self, command, **arguments):
        self.ask(command, **{"threadId": self.thread, **arguments})
        return self.stop()

    def stop(self):
        """Waits for a stop, and gives its reason and line. Gives the exit code at the end."""
        self.stopped = self.event("stopped", "exited")
        if "exitCode" in self.stopped:
            self.event("terminated")
            return "exited", self.stopped["exitCode"]
        self.thread = self.stopped["threadId"]
        self.frames = self.ask("stackTrace", threadId=self.thread)["stackFrames"]
        return self.stopped["reason"], self.frames[0]["line"] if self.frames else None

    def evaluate(self, expression, context="watch", frame=None):
        frame = frame or self.frames[0]
        return self.ask("evaluate", expression=expression, context=context, frameId=frame["id"])

    def value(self, expression, context="watch", frame=None):
        return self.evaluate(expression, context, frame)["result"]

    def children(self, parent, **paging):
        body = self.ask("variables", variablesReference=parent["variablesReference"], **paging)
        return {variable["name"]: variable for variable in body["variables"]}

    def scope(self, name):
        scopes = self.ask("scopes", frameId=self.frames[0]["id"])["scopes"]
        return self.children(next(scope for scope in scopes if scope["name"] == name))

    def thread_name(self):
        return next(it["name"] for it in self.ask("threads")["threads"] if it["id"] == self.thread)

    def source_lines(self):
        source = self.frames[0]["source"]
        body = self.ask("source", source=source, sourceReference=source["sourceReference"])
        return body["content"].splitlines()

    def leave(self, says_farewell=True):
        if says_farewell:
            self.ask("disconnect")
        self.process.stdin.close()
        while self._receive():
            pass
        assert self.process.wait(PATIENCE) == 0
