const PATHS = {
  theme: "M8 14A6 6 0 1 0 8 2a6 6 0 0 0 0 12ZM8 2v12M8 5.5l4.5-1M8 8.5l5.8-1.3M8 11.5l5.5-1.2",
  close: "m4 4 8 8M12 4l-8 8",
  check: "m3 8.5 3.2 3.2L13 4.8",
  comment:
    "M2.5 4A1.5 1.5 0 0 1 4 2.5h8A1.5 1.5 0 0 1 13.5 4v5.5A1.5 1.5 0 0 1 12 11H7.5l-3 2.5V11H4a1.5 1.5 0 0 1-1.5-1.5Z",
  pointer: "m3.5 2.5 9.5 4-4.2 1.8L7 12.5Z",
  edit: "m10.5 3 2.5 2.5L6 12.5l-3.2.7.7-3.2Z",
  image: "M2.5 3.5h11v9h-11ZM2.5 10.5 6 7.5l3 3 1.5-1.5 3 2.5M10.5 6h.01",
  chevron: "m6 4 4 4-4 4",
  search: "M7 11.5a4.5 4.5 0 1 0 0-9 4.5 4.5 0 0 0 0 9ZM10.3 10.3l3.2 3.2",
  alert: "M8 2.5 14 13H2ZM8 6.5v3M8 11.3v.01",
  outside: "M6 4h6v6M12 4l-8 8",
  flag: "M4 14V2.5M4 3h8.5l-2 3 2 3H4",
  file: "M4 2h5l3.5 3.5V14H4ZM9 2v3.5h3.5",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function IconButton({ name, label, onClick }: { name: IconName; label: string; onClick(): void }) {
  return (
    <button type="button" class="icon-button" title={label} aria-label={label} onClick={onClick}>
      <Icon name={name} />
    </button>
  );
}
