import { z } from "zod";
import type { Migrations } from "../store/format.ts";

const format1 = z.looseObject({
  items: z.array(z.looseObject({ setback: z.unknown() })),
  crew: z.unknown(),
  enlisted: z.unknown(),
  news: z.unknown(),
  newsCount: z.unknown(),
});

export const campaignMigrations: Migrations = {
  1(record) {
    const { items, crew, enlisted, news, newsCount, ...rest } = format1.parse(record);
    return {
      ...rest,
      items: items.map(({ setback, ...item }) => ({ ...item, problem: setback })),
      members: crew,
      memberCount: enlisted,
      owedWake: news,
      wakeCount: newsCount,
    };
  },
};
