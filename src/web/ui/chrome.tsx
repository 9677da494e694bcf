import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { toProblem } from "../../base/error.ts";
import type { ConnectionState } from "../connection.ts";
import { Icon, IconButton, type IconName } from "./icon.tsx";
import { toggleTheme } from "./theme.ts";

export function TopBar({ page, children }: { page: string; children: ComponentChildren }) {
  return (
    <header class="top-bar">
      <img class="logo" src="app/icon.svg" alt="vx" />
      <span class="page-name">{page}</span>
      {children}
      <IconButton name="theme" label="Switch between light and dark" onClick={toggleTheme} />
    </header>
  );
}

export function ConnectionBanner({ link, command }: { link: ConnectionState; command: string }) {
  if (link !== "lost" && link !== "gone") return null;
  return (
    <p class="banner" role="status">
      <Icon name="alert" />
      <span>
        <b>{link === "lost" ? "Reconnecting." : "This page has been closed."}</b>{" "}
        <InlineCode
          text={link === "lost" ? `The sentinel is away. If it stays so, run \`${command}\`.` : `Run \`${command}\`.`}
        />
      </span>
    </p>
  );
}

/** Renders text with its backtick spans as code. */
export function InlineCode({ text }: { text: string }) {
  return <>{text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>;
}

export function Empty(props: { icon: IconName; title: string; isBad?: boolean; children?: ComponentChildren }) {
  return (
    <div class={props.isBad ? "empty bad" : "empty"}>
      <span class="empty-icon">
        <Icon name={props.icon} />
      </span>
      <h2>{props.title}</h2>
      <p>{props.children}</p>
    </div>
  );
}

export function Status({ status }: { status: string }) {
  return <span class={`badge status-${status}`}>{status}</span>;
}

export function Stat({ insertions, deletions }: { insertions: number; deletions: number }) {
  return (
    <span class="stat">
      <span class="plus">+{insertions}</span> <span class="minus">−{deletions}</span>
    </span>
  );
}

interface Toast {
  text: string;
  hint?: string;
  isBad?: boolean;
  /** An address for the person to follow, if they choose to. */
  href?: string;
}

const toast = signal<Toast | undefined>(undefined);
let toastTimer: ReturnType<typeof setTimeout> | undefined;

export function showToast(next: Toast | undefined): void {
  toast.value = next;
  clearTimeout(toastTimer);
  if (next && !next.isBad) toastTimer = setTimeout(() => showToast(undefined), 7000);
}

export function showError(error: unknown): void {
  const { message, hint } = toProblem(error);
  showToast({ text: message, hint, isBad: true });
}

export function Toasts() {
  if (!toast.value) return null;
  const { text, hint, isBad, href } = toast.value;
  return (
    <div class={isBad ? "toast bad" : "toast"} role={isBad ? "alert" : "status"}>
      <Icon name={isBad ? "alert" : href ? "outside" : "check"} />
      <p>
        <b>
          <InlineCode text={text} />
        </b>
        {hint && <InlineCode text={hint} />}
        {href && (
          <a href={href} target="_blank" rel="noreferrer">
            {href}
          </a>
        )}
      </p>
      <IconButton name="close" label="Dismiss" onClick={() => showToast(undefined)} />
    </div>
  );
}
