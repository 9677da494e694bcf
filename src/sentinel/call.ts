import type { z } from "zod";
import type { Project } from "../project/projects.ts";
import type { EventOf, Method, ResultOf } from "../protocol/method.ts";
import type { Caller } from "../protocol/wire.ts";
import type { Requester } from "../task/request.ts";

/** One request, as its handler sees it. */
export interface Call<Event = never> {
  caller: Caller;
  /** Aborted when the client goes away. */
  signal: AbortSignal;
  emit(event: Event): void;
  /** The caller's project, if vx knows it already. */
  knownProject: Project | undefined;
  /** Whether the caller is a soldier, or in a camp. Only `readOnly` methods are called for one. */
  isSoldier: boolean;
  /** The caller's project, registered if it is new. Throws `not_a_repository`. */
  project(): Project;
  /** The project, the commander and the environment of the caller. */
  dispatcher(): Promise<Requester>;
}

export type Handlers<Methods extends Record<string, Method>> = {
  [Name in keyof Methods]: (
    params: z.output<Methods[Name]["params"]>,
    call: Call<EventOf<Methods[Name]>>,
  ) => Promise<ResultOf<Methods[Name]>> | ResultOf<Methods[Name]>;
};

/** Validates a request and runs its handler. */
export type Invoke = (
  request: { method: string; params: unknown; caller: Caller },
  client: { signal: AbortSignal; emit(event: unknown): void },
) => Promise<unknown>;
