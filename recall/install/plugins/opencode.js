// The text is added as synthetic, so that OpenCode keeps it in the session and does not show it as the user's.
// A session with a parent is a subagent's, and gets nothing.
export default {
  id: "local-recall",

  /** For OpenCode 1. */
  async server({ client, directory }) {
    return {
      async event({ event }) {
        if (event.type === "session.compacted") starts.set(event.properties.sessionID, "compact");
      },
      async "chat.message"({ sessionID }, { message, parts }) {
        const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
        if (!typed.length || (await client.session.get({ path: { id: sessionID } })).data?.parentID) return;
        const text = await recall(sessionID, directory, typed.map((part) => part.text).join("\n"));
        // Parts are ordered by id, and this one follows the others.
        const id = `${parts.map((part) => part.id).sort().at(-1)}r`;
        if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
      },
    };
  },

  /** For OpenCode 2. */
  async setup({ session, location }) {
    await session.hook("compaction", ({ sessionID }) => void starts.set(sessionID, "compact"));
    await session.hook("prompt", async ({ sessionID, prompt }) => {
      if ((await session.get({ sessionID })).parentID) return;
      const text = await recall(sessionID, location.directory, prompt.text);
      if (text) await session.synthetic({ sessionID, text, resume: false });
    });
  },
};
