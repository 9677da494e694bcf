import { render } from "preact";
import { applyTheme } from "./ui/theme.ts";

applyTheme();
const Page = location.pathname.startsWith("/muster/")
  ? (await import("./muster/muster.tsx")).Muster
  : (await import("./forum/forum.tsx")).Forum;
render(<Page />, document.body);
