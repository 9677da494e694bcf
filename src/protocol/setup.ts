import { z } from "zod";
import { method } from "./method.ts";

export const setupMethods = {
  /** Comes before `init` or `upgrade` writes a file, so that a soldier is refused. Only `init` grants trust. */
  setUp: method<null>()(z.object({ trust: z.boolean() })),
  /** Strikes the project's idle tasks and forgets it. Throws `unlanded` while there is work to lose. */
  uninstall: method<{ strikes: string[] }>()(z.object({ dryRun: z.boolean() })),
  /** The project's open tasks, for a shell to complete their ids. */
  taskTitles: method<{ id: string; title: string }[]>()(z.object({}), { readOnly: true, passive: true }),
};
