import type { Command } from "commander";

export function addCampaignCommands(_program: Command): void {} // SEAM
