export default function (pi) {
  const restart = (context, source) => void starts.set(context.sessionManager.getSessionId(), source);
  // pi also says "startup" when it is started on an earlier session, so the hook is left to tell which it is.
  pi.on("session_start", (event, context) => restart(context, event.reason === "fork" ? "fork" : undefined));
  pi.on("session_compact", (event, context) => restart(context, "compact"));
  pi.on("before_agent_start", async (event, context) => {
    const content = await recall(context.sessionManager.getSessionId(), context.cwd, event.prompt);
    return content ? { message: { customType: "local-recall", content, display: false } } : undefined;
  });
}
