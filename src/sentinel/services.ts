import { currentEnvironment } from "../base/environment.ts";
import type { Log } from "../base/log.ts";
import { Camps } from "../camp/camps.ts";
import { Campaigns } from "../campaign/campaigns.ts";
import { CampaignStore } from "../campaign/store.ts";
import { Commanders } from "../commander/commanders.ts";
import { Pending } from "../commander/pending.ts";
import { Configs } from "../config/configs.ts";
import { Ledger } from "../cost/ledger.ts";
import { Landing } from "../delivery/landing/landing.ts";
import { Shipping } from "../delivery/shipping/shipping.ts";
import { Forums } from "../forum/forums.ts";
import type { Host } from "../host/host.ts";
import { LocalHost } from "../host/local.ts";
import { connectToHost } from "../host/pipe.ts";
import { Environments } from "../project/environments.ts";
import { Projects } from "../project/projects.ts";
import { Yolo } from "../project/yolo.ts";
import { Roster } from "../roster/roster.ts";
import { Tasks } from "../task/tasks.ts";
import { Wakes } from "../wake/wakes.ts";

export interface Services {
  home: string;
  log: Log;
  environments: Environments;
  projects: Projects;
  configs: Configs;
  yolo: Yolo;
  host: Host;
  commanders: Commanders;
  wakes: Wakes;
  pending: Pending;
  ledger: Ledger;
  roster: Roster;
  camps: Camps;
  tasks: Tasks;
  landing: Landing;
  shipping: Shipping;
  campaigns: Campaigns;
  forums: Forums;
}

/** The first command goes first. */
const STRAYS_AFTER = 200;
/** Names a program through which `vx worker` is run, in place of the worker in this process. The tests use it. */
const WORKER_VARIABLE = "VX_WORKER_WRAPPER";

/** Each service is given those above it. */
export function createServices(home: string, log: Log): Services {
  const base = { home, log, environments: new Environments(currentEnvironment()) };
  const wrapper = process.env[WORKER_VARIABLE];
  const host = wrapper ? connectToHost(wrapper) : new LocalHost(base);
  const outside = { ...base, host, projects: new Projects(base), configs: new Configs(base), yolo: new Yolo(base) };
  const withCommanders = { ...outside, commanders: new Commanders(outside) };
  const withWakes = { ...withCommanders, wakes: new Wakes(withCommanders) };
  const withLedger = { ...withWakes, pending: new Pending(withWakes), ledger: new Ledger(withWakes) };
  const withCamps = { ...withLedger, roster: new Roster(withLedger), camps: new Camps(withLedger) };
  const withTasks = { ...withCamps, tasks: new Tasks(withCamps) };
  const withLanding = { ...withTasks, landing: new Landing(withTasks), campaignStore: new CampaignStore(withTasks) };
  const withShipping = { ...withLanding, shipping: new Shipping(withLanding) };
  const withCampaigns = { ...withShipping, campaigns: new Campaigns(withShipping) };
  return { ...withCampaigns, forums: new Forums(withCampaigns) };
}

export function startServices(services: Services): void {
  const { camps, projects, landing, shipping, campaigns, tasks, forums, pending, wakes } = services;
  // Wakes go last: a stored message whose members nobody has offered again counts as stale.
  for (const service of [landing, shipping, campaigns, forums, tasks, pending, wakes]) service.start();
  setTimeout(() => {
    for (const project of projects.all()) void camps.strikeStrays({ project, env: currentEnvironment() });
  }, STRAYS_AFTER).unref();
}

export function isBusy({ tasks, wakes, landing, shipping, campaigns, forums }: Services): boolean {
  return [tasks, wakes, landing, shipping, campaigns, forums].some((service) => service.busy);
}
