import { z } from "zod";
import type { Migrations } from "../store/format.ts";

const format1 = z.looseObject({
  footing: z.unknown(),
  chore: z.unknown(),
  owedWake: z.unknown(),
  newsCount: z.unknown(),
});

export const taskMigrations: Migrations = {
  1(record) {
    const { footing, chore, owedWake, newsCount, ...rest } = format1.parse(record);
    return { ...rest, startPoint: footing, pendingCleanup: chore, owedWake: owedWake, wakeCount: newsCount };
  },
};
