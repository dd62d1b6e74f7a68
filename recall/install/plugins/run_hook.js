import { execFile } from "node:child_process";

/** Returns a hook's text. No shell runs it. If it fails the text is empty, since it must never stop a prompt. */
function runHook(event, input) {
  const [program, ...args] = COMMAND.map((word) => (word === "EVENT" ? event : word));
  return new Promise((resolve) => {
    const options = { timeout: TIMEOUT_MS, windowsHide: true };
    const child = execFile(program, args, options, (error, text) => resolve(error ? "" : text.trim()));
    child.stdin.on("error", () => resolve(""));
    child.stdin.end(JSON.stringify(input));
  }).catch(() => "");
}

/** For each session that this process has seen: how it started, until its brief is given, and then null. */
const starts = new Map();

/** Returns what to add to a prompt: the brief if the session has had none since it started, then the memories. */
async function recall(session_id, cwd, prompt) {
  const source = starts.get(session_id);
  starts.set(session_id, null);
  const brief = source === null ? "" : await runHook("session-start", { session_id, cwd, source });
  const memories = await runHook("user-prompt-submit", { session_id, cwd, prompt });
  return [brief, memories].filter(Boolean).join("\n");
}
