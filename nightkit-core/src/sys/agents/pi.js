export default function (pi) {
  let wasSentBack = false;
  const session = (context) => ({ cwd: context.cwd, session_id: context.sessionManager.getSessionId() });
  const toolCall = (event, context) => ({ ...session(context), tool_name: event.toolName, tool_input: event.input });

  pi.on("session_start", (_, context) => {
    askHook("SessionStart", session(context));
  });
  pi.on("tool_call", (event, context) => {
    const reason = askHook("PreToolUse", toolCall(event, context));
    if (reason) return { block: true, reason };
  });
  pi.on("tool_result", (event, context) => {
    const text = askHook("PostToolUse", toolCall(event, context));
    if (text) return { content: [...event.content, { type: "text", text }] };
  });
  pi.on("agent_before_settle", (event, context) => {
    if (event.outcome !== "completed") return;
    const content = askHook("Stop", { ...session(context), stop_hook_active: wasSentBack });
    wasSentBack = Boolean(content);
    if (!content) return;
    const message = { type: "custom_message", customType: "nighthook", content, display: true };
    return { entries: [...event.entries, message], continue: true };
  });
}
