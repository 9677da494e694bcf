/** The format version of every record that this vx writes. */
export const FORMAT = 2;

/** Turns a record of one format into one of the next. It throws if the record is not valid in its own format. */
export type Migration = (record: unknown) => unknown;

/** By the format that each one reads. A kind of record has none for a format in which it did not change. */
export type Migrations = Readonly<Record<number, Migration>>;

/** Changes to parts that many kinds of record share. They come before a kind's own. */
const SHARED: Migrations = { 1: renamePlaces };

export function migrate(record: unknown, format: number, migrations: Migrations): unknown {
  if (!(format < FORMAT)) return record;
  const shared = SHARED[format]?.(record) ?? record;
  return migrate(migrations[format]?.(shared) ?? shared, format + 1, migrations);
}

/** A caller's path variables are at the top of a record, or beside the digest of the caller's environment. */
function renamePlaces(record: unknown): unknown {
  return JSON.parse(JSON.stringify(record), (key, value) => {
    if (typeof value?.places !== "object" || !(key === "" || "digest" in value)) return value;
    const { places, ...rest } = value;
    return { ...rest, pathVariables: places };
  });
}
