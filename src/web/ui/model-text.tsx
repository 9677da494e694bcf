import { signal } from "@preact/signals";
import { useMemo } from "preact/hooks";

const renderer = signal<((text: string) => string) | undefined>(undefined);
let isLoading = false;

/** A model's words as Markdown, in which HTML stays text. They are plain text until the renderer has loaded. */
export function ModelText({ text }: { text: string }) {
  if (!isLoading) {
    isLoading = true;
    void import("./model-markdown.ts").then(({ renderModelText }) => {
      renderer.value = renderModelText;
    });
  }
  const render = renderer.value;
  const html = useMemo(() => render?.(text), [render, text]);
  if (html === undefined) return <div class="said plain">{text}</div>;
  return <div class="said" dangerouslySetInnerHTML={{ __html: html }} />;
}
