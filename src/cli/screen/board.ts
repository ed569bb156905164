/** What the screens know of a run under way, folded from its events. */
import { formatDuration } from "../../core/time/duration.js";
import type { UnwindEvent } from "../../core/report/events.js";
import { truncateList } from "../../core/text.js";
import { plain, type Colors } from "../output.js";
import { planText } from "./plan.js";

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
  readonly #shownWarnings = new Set<string>();

  constructor(
    private readonly colors: Colors,
    private readonly options: ScreenOptions,
  ) {}

  get running(): Row[] {
    return [...this.#rows.values()].filter(({ running }) => running);
  }

  /** In a fleet, a component's name alone would be ambiguous. */
  nameOf(environment: string, component: string | undefined): string {
    return component === undefined ? environment : this.options.fleet ? `${environment}/${component}` : component;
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
      for (const { id, warnings } of this.options.showPlan ? event.plan.components : []) {
        warnings.forEach((warning) => this.#shownWarnings.add(`${this.nameOf(event.environment, id)} ${warning}`));
      }
      const heading = this.options.fleet ? [colors.bold(`Plan for ${event.environment}`)] : [];
      return this.options.showPlan && event.plan.steps.length > 0 ? [...heading, planText(event.plan, colors)] : [];
    }
    const name = this.nameOf(event.environment, "step" in event ? event.step.component : event.component);
    const row = this.#rows.get(name);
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
        const mark = event.failure ? colors.red("✗") : colors.green("✓");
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
        // The plan has shown the warnings of Pulumi's preview, and the destroy repeats them.
        if (this.#shownWarnings.has(`${name} ${event.message}`)) return [];
        return [`${colors.yellow("warning:")} ${name}: ${plain(event.message)}`];
      }
      case "output":
        return [`${colors.dim(`${name} │`)} ${plain(event.line)}`];
    }
  }
}

export const rowText = ({ title, tally, doing, since }: Row, now: number): string =>
  [tally, formatDuration(Math.floor((now - since) / 1000) * 1000), doing || title].filter(Boolean).join("  ");
