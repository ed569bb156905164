/** How the config's checks say where a mistake is. */

export type Path = readonly PropertyKey[];

/** Says where a path is: `unwind.yaml:4:7` for a file. `part` tells a key from its value. */
export type Locate = (path: Path, part: "key" | "value") => string;

export type Fail = (path: Path, part: "key" | "value", cause: string, next: string, code?: string) => never;
