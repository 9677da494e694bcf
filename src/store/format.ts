/** The format version of every record that this vx writes. */
export const FORMAT = 2;

/** Turns a record of one format into one of the next. It throws if the record is not valid in its own format. */
export type Migration = (record: unknown) => unknown;

/** By the format that each one reads. A kind of record has none for a format in which it did not change. */
export type Migrations = Readonly<Record<number, Migration>>;

export function migrate(record: unknown, format: number, migrations: Migrations): unknown {
  if (!(format < FORMAT)) return record;
  const migration = migrations[format];
  return migrate(migration ? migration(record) : record, format + 1, migrations);
}
