// `nighthook install` wrote this file, and replaces it whole. It hands the agent's events to the hook.
import { spawnSync } from "node:child_process";

const command = {{command}};

// The hook's message, if it has one. A call that it cannot judge is denied.
function askHook(event, fields) {
  const [program, ...flags] = command;
  if (!process.env.NIGHTSHIFT_EPISODE && !flags.includes("--always")) return;
  const input = JSON.stringify({ hook_event_name: event, ...fields });
  const ran = spawnSync(program, flags, { input, encoding: "utf8", timeout: 60_000 });
  if (ran.status !== 0) {
    return event === "PreToolUse" ? ran.stderr || `nighthook: it did not run: ${ran.error}` : undefined;
  }
  const { reason, hookSpecificOutput: output } = JSON.parse(ran.stdout || "{}");
  return reason ?? output?.permissionDecisionReason ?? output?.additionalContext;
}

