/** What the screens know of a run under way, folded from its events. */
import { formatDuration } from "../../core/time/duration.js";
import type { UnwindEvent } from "../../core/report/events.js";
import { truncateList } from "../../core/text.js";
import { plain, type Colors } from "../output.js";
import { planText } from "./plan.js";
import { Shown } from "./shown.js";

export interface Screen {
  readonly onEvent: (event: UnwindEvent) => void;
  readonly say: (text: string) => void;
  close(): void;
}

export interface ScreenOptions {
  /** Show the plan as soon as it is made. */
  readonly showPlan?: boolean;
  /** The command's name, where that isn't the operation's. */
  readonly command?: string;
  /** Several environments are at work. */
  readonly fleet?: boolean;
  /** Takes note of the diagnostics that are printed, for the summary that follows. */
  readonly shown?: Shown;
}

/** A component that has a step running. */
export interface Row {
  readonly name: string;
  readonly since: number;
  running: boolean;
  title: string;
  stepSince: number;
  tally: string;
  /** What is being deleted, or waited for. */
  doing: string;
}

export class Board {
  readonly #rows = new Map<string, Row>();
  readonly #backends = new Set<string>();
  readonly #shown: Shown;

  constructor(
    private readonly colors: Colors,
    private readonly options: ScreenOptions,
  ) {
    this.#shown = options.shown ?? new Shown(options.fleet);
  }

  get running(): Row[] {
    return [...this.#rows.values()].filter(({ running }) => running);
  }

  nameOf(environment: string, component: string | undefined): string {
    return this.#shown.nameOf(environment, component);
  }

  /** Takes an event in, and returns the lines that should stay on any screen. */
  take(event: UnwindEvent): string[] {
    const { colors } = this;
    const now = Date.parse(event.time);
    if (event.type === "start") {
      if (this.#backends.has(event.backend)) return [];
      this.#backends.add(event.backend);
      const { fleet, command: name = event.operation } = this.options;
      const command = ["unwind", name, ...(fleet ? [] : [event.environment])].join(" ");
      return [`${colors.bold(command)} on ${plain(event.backend)}`];
    }
    if (event.type === "plan") {
      if (!this.options.showPlan || event.plan.steps.length === 0) return [];
      const heading = this.options.fleet ? [colors.bold(`Plan for ${event.environment}`)] : [];
      return [...heading, planText(event.plan, colors, this.#shown)];
    }
    const name = this.nameOf(event.environment, "step" in event ? event.step.component : event.component);
    const row = this.#rows.get(name);
    const quoted = (line: string): string => `${colors.dim(`${name} │`)} ${plain(line)}`;
    switch (event.type) {
      case "step-start":
        this.#rows.set(name, {
          name,
          since: now,
          tally: "",
          ...row,
          running: true,
          stepSince: now,
          title: plain(event.step.title),
          doing: "",
        });
        return [];
      case "step-end": {
        if (row) row.running = false;
        const isCancelled = event.failure?.code === "cancelled";
        const mark = isCancelled ? colors.yellow("■") : event.failure ? colors.red("✗") : colors.green("✓");
        return [
          `${mark} ${name}: ${plain(event.step.title)} ${colors.dim(formatDuration(now - (row?.stepSince ?? now)))}`,
        ];
      }
      case "progress":
        if (row) row.tally = event.total === undefined ? `${event.done} done` : `${event.done}/${event.total}`;
        if (row) row.doing = plain(truncateList(event.current));
        return [];
      case "waiting":
        if (row) row.doing = plain(event.message).replaceAll("\n", " ");
        return [`${colors.yellow("…")} ${name}: ${plain(event.message)}`];
      case "warning": {
        // A destroy repeats its preview's warnings, and one provider may give the same for every stack.
        if (this.#shown.has("warning", event.message)) return [];
        this.#shown.take(name, "warning", event.message);
        return [`${colors.yellow("warning:")} ${name}: ${plain(event.message)}`];
      }
      case "output":
      case "log":
        return [quoted(event.line)];
      case "quiet": {
        const silence = `${colors.yellow("…")} ${name}: no news for ${formatDuration(event.silentMs)}`;
        return event.lines.length > 0 ? [`${silence}; its last lines were:`, ...event.lines.map(quoted)] : [silence];
      }
    }
  }
}

export const rowText = ({ title, tally, doing, since }: Row, now: number): string =>
  [tally, formatDuration(Math.floor((now - since) / 1000) * 1000), doing || title].filter(Boolean).join("  ");
