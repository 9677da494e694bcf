import type { Command } from "commander";

export function addRosterCommands(_program: Command): void {} // SEAM
