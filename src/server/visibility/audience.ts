/** Whether an audience function said yes. A promise is always truthy, and would show everything to everyone. */
export function isYes(answer: unknown): boolean {
  if (!(answer instanceof Promise)) return !!answer;
  answer.catch(() => {});
  throw new TypeError("an audience must answer at once, not with a promise");
}
