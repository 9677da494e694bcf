import { z } from "zod";
import { isMap } from "./fields.ts";
import { layerSchema } from "./schema.ts";

let schema: object | undefined;

/** For editors. `templates/config.schema.json` is a copy of it. */
export function jsonSchema(): object {
  schema ??= z.toJSONSchema(layerSchema, { target: "draft-7", override: ({ jsonSchema }) => widen(jsonSchema) });
  return { title: "vx configuration", ...schema };
}

/** Admits the short forms that vx reads too: a list without brackets, a bare decision, a key with nothing after it. */
function widen(node: Record<string, unknown>): void {
  const values = isMap(node.additionalProperties) ? node.additionalProperties.enum : undefined;
  if (node.type === "array") node.type = ["array", "string"];
  else if (node.type === "object" && Array.isArray(values)) {
    Object.assign(node, { type: ["object", "string", "null"], pattern: `^(${values.join("|")})$` });
  } else if (node.type === "object") node.type = ["object", "null"];
}
