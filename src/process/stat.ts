export interface ProcessStat {
  state: string;
  parent: number;
  group: number;
  session: number;
  /** The process group that has its terminal's keyboard. */
  foreground: number;
  /** In clock ticks since boot. */
  started: string;
}

/** Linux's `/proc/<pid>/stat`. For empty text, `state` is empty. */
export function parseStat(text: string): ProcessStat {
  // The program's name, in brackets, may itself hold spaces and brackets.
  const fields = text.slice(text.lastIndexOf(")") + 2).split(" ");
  const [state = "", parent, group, session, , foreground] = fields;
  return {
    state,
    parent: Number(parent),
    group: Number(group),
    session: Number(session),
    foreground: Number(foreground),
    started: fields[19] ?? "",
  };
}
