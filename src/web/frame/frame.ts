// Runs inside a reviewed page. It has no more rights than that page, and can only post messages to the one around it.

import { locate } from "./anchors.ts";
import { startAnswering } from "./forms.ts";
import { postToParent, type ToFrame } from "./messages.ts";
import { startPicking } from "./picking.ts";
import { restoreAndTrack } from "./view-state.ts";

/** After `/frame/<id>/<key>/`. */
const path = decodeURIComponent(location.pathname.split("/").slice(4).join("/"));
const loaded = new Promise((resolve) => addEventListener("load", resolve));

startAnswering();
addEventListener("DOMContentLoaded", async () => {
  let isCommenting = true;
  const overlay = startPicking(() => isCommenting);
  if (!document.querySelector("style, link[rel~=stylesheet]:not([data-vx])"))
    document.documentElement.classList.add("vx");
  if (document.querySelector("#vx-markdown, .mermaid")) await (await import("./render.ts")).render();
  await loaded;

  addEventListener("message", ({ source, data }: MessageEvent<ToFrame>) => {
    if (source !== parent) return;
    if (data.type === "restore") {
      restoreAndTrack(path, data.state);
      postToParent({ type: "restored" });
    } else if (data.type === "marks") {
      isCommenting = data.marks.isCommenting;
      overlay.show(data.marks);
    } else if (data.type === "key") {
      dispatchEvent(new KeyboardEvent("keydown", { key: data.key }));
    } else if (data.type === "reveal") {
      const element = locate(data.anchor);
      element?.scrollIntoView({ block: "center", behavior: "smooth" });
      overlay.hover(element);
    }
  });
  postToParent({ type: "ready", path });
});

// The frame may not leave its folder, so the page around it offers other addresses to the person.
addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a[href]") : null;
  if (!(link instanceof HTMLAnchorElement) || link.host === location.host || event.defaultPrevented) return;
  if (link.protocol === "javascript:") return;
  event.preventDefault();
  postToParent({ type: "link", href: link.href });
});
