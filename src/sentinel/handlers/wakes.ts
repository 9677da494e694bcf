import type { Commander } from "../../commander/commanders.ts";
import type { PendingItem } from "../../commander/pending.ts";
import type { CommanderRecord } from "../../commander/record.ts";
import { isHeadless } from "../../harness/commander-registry.ts";
import { identifyProcess, type ProcessIdentity } from "../../process/identity.ts";
import type { CommanderView, QuestionView, wakeMethods } from "../../protocol/wakes.ts";
import { paneName } from "../../terminal/panes.ts";
import type { Audience } from "../../wake/wakes.ts";
import type { Call, Handlers } from "../call.ts";
import type { Services } from "../services.ts";

export function wakeHandlers(services: Services): Handlers<typeof wakeMethods> {
  const { commanders, wakes, pending } = services;
  return {
    async wakeAwait(_params, call) {
      if (call.isSoldier) return null;
      const found = await commanders.identify(call.caller, call.knownProject, { isHook: true });
      const commander = found ? commanders.get(found.id) : undefined;
      if (isHeadless(call.caller.env, commander?.harness)) return null;
      if (commander?.ui && !commander.isShared) call.emit({ harnessPid: commander.ui.pid });
      return wakes.take(audienceOf(found, call), { process: processOf(call.caller), blocks: true }, call.signal);
    },
    async wakeDrain(_params, call) {
      const found = await commanders.identify(call.caller, call.knownProject);
      return wakes.take(audienceOf(found, call), { process: processOf(call.caller), blocks: false }, call.signal);
    },
    wakeTaken({ id }) {
      wakes.acknowledge(id);
      return null;
    },
    async "wakes.overview"(_params, { knownProject }) {
      if (!knownProject) return { commanders: [], held: [] };
      await Promise.all(
        commanders.inProject(knownProject.id).map(({ id, gone }) => gone ?? commanders.refreshPresence(id)),
      );
      const views = commanders.inProject(knownProject.id).map((commander) => viewCommander(services, commander));
      return { commanders: await Promise.all(views), held: wakes.held(knownProject.id) };
    },
    async pendingAdd(question, call) {
      const { project, commander } = await call.dispatcher();
      return viewQuestion(pending.add({ ...question, projectId: project.id, commander: commander?.id ?? null }));
    },
    pendingList: (_params, call) => ({ pending: pending.all(call.project().id).map(viewQuestion) }),
    pendingClear({ ids }, call) {
      const { id } = call.project();
      const which = ids === "all" ? pending.list(id).map((item) => item.id) : ids;
      return { cleared: pending.clear(id, which).map(viewQuestion) };
    },
  };
}

function audienceOf(commander: Commander | null, call: Pick<Call, "project">): Audience {
  return commander ? { commander: commander.id } : { projectId: call.project().id };
}

/** A sandbox may number its processes on its own. */
function processOf({ pid }: Call["caller"]): ProcessIdentity {
  return identifyProcess(pid) ?? { pid, started: "" };
}

async function viewCommander({ commanders, wakes }: Services, commander: CommanderRecord): Promise<CommanderView> {
  const { id, harness, session, pane, inPane, gone, seenAt, pathVariables, noInbox } = commander;
  const listening = wakes.isListening(id);
  const hasInbox = (await commanders.adapter(harness)).inbox !== undefined;
  const route = listening || !hasInbox ? "await" : noInbox ? "typing" : "api";
  return {
    id,
    harness,
    session,
    pane: pane && inPane ? paneName(pane) : null,
    gone,
    listening,
    route,
    seenAt,
    pathVariables,
  };
}

function viewQuestion({ id, text, options, recommended, createdAt, answer }: PendingItem): QuestionView {
  return { id, text, options, recommended, createdAt: new Date(createdAt).toISOString(), answer: answer?.text ?? null };
}
