/**
 * The class or field of the code that takes what was stored under `name`. A new one may have been given the name that
 * another had then, so one that has been renamed since comes first.
 */
export function heirOf<T extends { name: string }>(
  name: string,
  candidates: readonly T[],
  earlierNames: (candidate: T) => readonly string[] | undefined,
  wasStored: (name: string) => boolean,
): T | undefined {
  const renamed = candidates.filter((each) => earlierNames(each)?.includes(name));
  return renamed.find((each) => !wasStored(each.name)) ?? candidates.find((each) => each.name === name) ?? renamed[0];
}
