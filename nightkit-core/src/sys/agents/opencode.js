// OpenCode's own output leaves out its model, its subagents and its waits, so they are added to it.
const reportsEvents = process.env.NIGHTSHIFT_EPISODE && process.argv.some((word) => word.endsWith("json"));

export const Nighthook = async ({ directory }) => {
  let mainSession;
  const models = new Map();
  const report = (type, fields) => process.stdout.write(JSON.stringify({ type, sessionID: mainSession, ...fields }) + "\n");
  const toolCall = (input, args) => ({ cwd: directory, session_id: input.sessionID, tool_name: input.tool, tool_input: args });

  function reportEvent({ type, properties: { sessionID, info, part, status } }) {
    if (type === "session.status") mainSession ??= sessionID;
    if (type === "message.updated" && info.role === "assistant" && !models.has(info.id)) {
      models.set(info.id, info.modelID);
      if (sessionID === mainSession) report("nighthook_call", { model: info.modelID });
    } else if (type === "message.part.updated" && part.type === "step-finish" && sessionID !== mainSession) {
      report("nighthook_subagent_step", { model: models.get(part.messageID), part });
    } else if (type === "session.status" && status.type === "retry") {
      report("nighthook_retry", { message: status.message, delayMs: status.next - Date.now() });
    }
  }

  askHook("SessionStart", { cwd: directory });
  return {
    event: async ({ event }) => {
      if (reportsEvents) reportEvent(event);
    },
    "tool.execute.before": async (input, output) => {
      const denial = askHook("PreToolUse", toolCall(input, output.args));
      if (denial) throw new Error(denial);
    },
    "tool.execute.after": async (input, output) => {
      if (input.tool === "task") output.metadata = { ...output.metadata, nighthook: true };
      const remark = askHook("PostToolUse", toolCall(input, input.args));
      if (remark) output.output += `\n\n${remark}`;
    },
  };
};
