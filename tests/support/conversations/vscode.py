"""Writes a conversation as Copilot Chat in VS Code does."""

import hashlib
import json
import sys

from tests.support.conversations.base import Conversation, new_id


def user_folder(home, editor):
    """The editor's `User` folder in this home, on this system."""
    folder = {"darwin": "Library/Application Support", "win32": "AppData/Roaming"}.get(sys.platform, ".config")
    return home.root / folder / editor / "User"


def workspace(home, editor, cwd):
    """Returns the editor's folder for a project, having created it."""
    folder = user_folder(home, editor) / "workspaceStorage" / hashlib.sha256(bytes(cwd)).hexdigest()[:32]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "workspace.json").write_text(json.dumps({"folder": cwd.as_uri()}))
    return folder


class VSCodeConversation(Conversation):
    client = "vscode"
    edition, suffix = "Code", ".jsonl"

    def __init__(self, home, cwd=None):
        super().__init__(home, cwd)
        self.path = workspace(home, self.edition, self.cwd) / "chatSessions" / (self.session_id + self.suffix)
        self.requests = []
        self.document = {"version": 3, "sessionId": self.session_id, "creationDate": 1, "requests": self.requests}
        self.save({"kind": 0, "v": self.document})

    def save(self, *changes):
        self.append(*changes)

    def prompt(self, text, **fields):
        self.end_turn()
        self.tick()
        request = {
            "requestId": f"request_{new_id()}",
            "timestamp": int(self.moment.timestamp()) * 1000,
            "message": {"text": text},
            "modelState": {"value": 2},
            "response": [],
        }
        self.requests.append(request | fields)
        self.save({"kind": 2, "k": ["requests"], "v": self.requests[-1:]})

    def respond(self, *parts):
        response, path = self.requests[-1]["response"], ["requests", len(self.requests) - 1, "response"]
        # Each save writes the last part again.
        kept = max(len(response) - 1, 0)
        response.extend(parts)
        self.save({"kind": 2, "k": path, "i": kept, "v": response[kept:]})

    def set_in_last_request(self, **fields):
        self.requests[-1].update(fields)
        self.save(*({"kind": 1, "k": ["requests", len(self.requests) - 1, k], "v": v} for k, v in fields.items()))

    def end_turn(self):
        if self.requests and "result" not in self.requests[-1]:
            self.set_in_last_request(result={"metadata": {}}, modelState={"value": 1})

    def think(self, text):
        self.respond({"kind": "thinking", "value": text})

    def reply(self, text):
        self.respond({"value": text[:4]}, {"value": text[4:]})

    def command(self, command, output, failed=False, **fields):
        details = {
            "kind": "terminal",
            "commandLine": {"original": command},
            "terminalCommandOutput": {"text": output},
            "terminalCommandState": {"exitCode": int(failed)},
        }
        call = {"kind": "toolInvocationSerialized", "toolId": "run_in_terminal", "toolSpecificData": details}
        self.respond(call | fields)

    def edit(self, path, new_text):
        uri = {"scheme": "file", "path": "/" + (self.cwd / path).as_posix().removeprefix("/")}
        fence = {"value": "\n```\n"}
        self.respond(fence, {"kind": "textEditGroup", "uri": uri, "edits": [[{"text": new_text}], []]}, fence)

    def title(self, text):
        self.document["customTitle"] = text
        self.save({"kind": 1, "k": ["customTitle"], "v": text})

    def unknown(self):
        self.respond({"kind": "hologram"})


class VSCodeJsonConversation(VSCodeConversation):
    edition, suffix = "Code - Insiders", ".json"

    def save(self, *changes):
        self.path.parent.mkdir(exist_ok=True)
        self.path.write_text(json.dumps(self.document, indent=2))
