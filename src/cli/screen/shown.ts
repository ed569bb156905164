/** Remembers the diagnostics that are on the screen, so that a warning is printed once however often it is given. */
export class Shown {
  /** By label and text: the components or environments that it has been shown for, the first one first. */
  readonly #owners = new Map<string, Set<string>>();

  /** `inFleet`: a component's name alone would be ambiguous. */
  constructor(private readonly inFleet = false) {}

  nameOf(environment: string, component: string | undefined): string {
    return component === undefined ? environment : this.inFleet ? `${environment}/${component}` : component;
  }

  has(label: string, text: string): boolean {
    return this.#owners.has(`${label} ${text}`);
  }

  /**
   * What to print for this diagnostic. It is undefined where the owner has had it before. A warning that another has had
   * is only referred to.
   */
  take(owner: string, label: string, text: string): string | undefined {
    const owners = this.#owners.get(`${label} ${text}`) ?? new Set();
    if (owners.has(owner)) return undefined;
    const [first] = owners;
    this.#owners.set(`${label} ${text}`, owners.add(owner));
    return first === undefined || label !== "warning" ? text : `as for ${first} above`;
  }
}
