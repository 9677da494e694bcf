import { z } from "zod";
import { MAX_TEXT_BYTES } from "./wire.ts";

export interface MethodOptions {
  /** It changes nothing, so a soldier may call it too. */
  readOnly?: boolean;
  /** It is not the caller's own command, as with a hook: it records no commander and does not keep the sentinel up. */
  passive?: boolean;
}

/** One thing that a client can ask. `Result` and `Event` exist only as types. */
export interface Method<Params extends z.ZodType = z.ZodType, Result = unknown, Event = unknown> extends MethodOptions {
  params: Params;
  types?: { result: Result; event: Event };
}

export type ResultOf<Of extends Method> = NonNullable<Of["types"]>["result"];
export type EventOf<Of extends Method> = NonNullable<Of["types"]>["event"];

/** `method<Result, Event>()(schema, options)`: two calls, so that the schema's type is inferred. */
export function method<Result, Event = never>() {
  return <Params extends z.ZodType>(params: Params, options: MethodOptions = {}): Method<Params, Result, Event> => ({
    params,
    ...options,
  });
}

/** A person's or a model's text. */
export const textParam = z.string().max(MAX_TEXT_BYTES).regex(/\S/, "must not be empty");
/** An id or a prefix of one, or any other short name. */
export const nameParam = z.string().min(1).max(250);

/** Sent while a slow command works. The client shows it on standard error. */
export interface Progress {
  progress: string;
}
