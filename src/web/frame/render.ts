import DOMPurify from "dompurify";
import { renderMarkdown } from "./markdown.ts";

/** Turns the frame's Markdown into its page, and draws the diagrams of either kind of page. */
export async function render(): Promise<void> {
  const source = document.getElementById("vx-markdown")?.textContent;
  if (source) {
    const { text, allowsHtml } = JSON.parse(source);
    // Fields may be called "name" or "title". The frame holds nothing that such a name could shadow to any effect.
    document.body.innerHTML = DOMPurify.sanitize(`<main>${renderMarkdown(text, allowsHtml)}</main>`, {
      SANITIZE_DOM: false,
    });
  }
  const diagrams = [...document.querySelectorAll(".mermaid:not(:has(svg))")].map((element) => ({
    element,
    text: element.textContent ?? "",
  }));
  if (diagrams.length === 0) return;
  const { default: mermaid } = await import("mermaid");
  const darkness = matchMedia("(prefers-color-scheme: dark)");
  const draw = async (): Promise<void> => {
    const isDark = darkness.matches && getComputedStyle(document.documentElement).colorScheme.includes("dark");
    mermaid.initialize({
      startOnLoad: false,
      securityLevel: "strict",
      theme: "base",
      themeVariables: isDark ? DARK : LIGHT,
    });
    for (const [index, { element, text }] of diagrams.entries()) {
      try {
        element.innerHTML = (await mermaid.render(`vx-diagram-${index}`, text)).svg;
      } catch (error) {
        element.classList.add("broken");
        element.textContent = `This diagram cannot be drawn. ${error instanceof Error ? error.message : error}\n\n${text}`;
      }
    }
  };
  darkness.addEventListener("change", draw);
  await draw();
}

const LIGHT = {
  background: "#ffffff",
  primaryColor: "#f4f0fd",
  primaryBorderColor: "#b9a5ee",
  primaryTextColor: "#1f1d1a",
  secondaryColor: "#f4f2ee",
  tertiaryColor: "#faf9f6",
  lineColor: "#8a857c",
  edgeLabelBackground: "#ffffff",
  noteBkgColor: "#f4f2ee",
  noteBorderColor: "#8a857c",
  noteTextColor: "#1f1d1a",
  fontSize: "14px",
};
const DARK = {
  ...LIGHT,
  darkMode: true,
  background: "#1b1a1e",
  primaryColor: "#2b2540",
  primaryBorderColor: "#6f5bab",
  primaryTextColor: "#ecebef",
  secondaryColor: "#26252a",
  tertiaryColor: "#212025",
  edgeLabelBackground: "#1b1a1e",
  noteBkgColor: "#26252a",
  noteTextColor: "#ecebef",
};
