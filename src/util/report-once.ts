import type { Report, SyncError } from "../errors.js";

export type ReportOnce = (subject: object, kind: string, describe: () => SyncError) => void;

/** Reports a kind of problem once for each subject, such as a field, as it would otherwise recur at every tick. */
export function onceEach(report: Report): ReportOnce {
  const reported = new Map<object, Set<string>>();
  return (subject, kind, describe) => {
    const kinds = reported.get(subject) ?? new Set();
    if (kinds.has(kind)) return;
    reported.set(subject, kinds.add(kind));
    report(describe());
  };
}
